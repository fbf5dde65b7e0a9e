#include "daemon/store/columns/key.h"

#include "protocol/common.h"

#include <math.h>
#include <string.h>

#define ZERO_KEY (AKIN_FIRST_NUMBER_KEY + ((uint64_t)1 << 61))
#define TINY 0x1p-200
#define WHOLE                                                                          \
    0x1p53 /* From here on every double is an integer, and not every integer a double. \
            */

static uint64_t bits_of(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* Keys count the doubles from TINY to WHOLE, and the integers from there on. That leaves room for
 * every positive 64-bit integer, and for the negative ones down to -2^59. */
static bool number_key(const akin_datum *value, uint64_t *out) {
    const bool is_real = value->kind == AKIN_REAL;
    const double real = is_real ? value->real : (double)value->integer, size = fabs(real);
    if (real < -0x1p59 || (is_real && real >= 0x1p63)) {
        *out = real < 0 ? AKIN_FIRST_NUMBER_KEY : UINT64_MAX - 1;
        return false;
    }
    if (size < TINY) {
        *out = ZERO_KEY - (real < 0);
        return size == 0;
    }
    uint64_t steps = bits_of(size < WHOLE ? size : WHOLE) - bits_of(TINY) + 1;
    if (size >= WHOLE) {
        const int64_t whole = is_real ? (int64_t)real : value->integer;
        steps += (uint64_t)(whole < 0 ? -whole : whole) - (uint64_t)WHOLE;
    }
    *out = real < 0 ? ZERO_KEY - steps : ZERO_KEY + steps;
    return true;
}

/* Keys count nanoseconds from 1970 to 2100, and microseconds in other years. They begin two days
 * before the year 0000, which a time zone can reach back from. */
static bool instant_key(const akin_datum *value, uint64_t *out) {
    const int64_t day = (int64_t)24 * 60 * 60;
    const uint64_t million = 1000000, first = (719528 + 2) * day * million,
                   span = 47482 * day * million;
    const uint64_t micros = (uint64_t)(value->integer + 2 * day) * million + value->size / 1000;
    const uint64_t fine = micros < first ? 0 : akin_min(micros - first, span);
    const bool is_fine = micros >= first && fine < span;
    *out = AKIN_FIRST_INSTANT_KEY + micros + 999 * fine + (is_fine ? value->size % 1000 : 0);
    return is_fine || value->size % 1000 == 0;
}

bool akin_key_of(const akin_datum *value, uint64_t *out) {
    if (value->kind == AKIN_INTEGER || value->kind == AKIN_REAL)
        return number_key(value, out);
    if (value->kind == AKIN_INSTANT)
        return instant_key(value, out);
    *out = value->kind == AKIN_BOOLEAN ? AKIN_FALSE_KEY + (value->integer != 0) : AKIN_NULL_KEY;
    return value->kind != AKIN_TEXT;
}
