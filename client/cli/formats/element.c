#include "client/cli/formats/element.h"

#include <math.h>

cli_element cli_element_native(akin_type type) {
    return (cli_element){.kind = CLI_NATIVE, .type = type, .size = akin_type_size(type)};
}

cli_element cli_element_integer(cli_element_kind kind, size_t size) {
    if (size == 1 && kind != CLI_BOOL)
        return cli_element_native(kind == CLI_SIGNED ? AKIN_I8 : AKIN_U8);
    return (cli_element){.kind = kind, .type = AKIN_F32, .size = size};
}

void cli_swap_bytes(void *values, size_t count, size_t size) {
    unsigned char *value = values;
    for (size_t i = 0; i < count; i++, value += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char byte = value[low];
            value[low] = value[high];
            value[high] = byte;
        }
}

uint64_t cli_load_bits(const unsigned char *bytes, size_t size) {
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= (uint64_t)bytes[i] << (8 * i);
    return bits;
}

/* An f32 has 24 significant bits. */
static bool fits_f32(uint64_t magnitude) {
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) < UINT64_C(1) << 24;
}

size_t cli_integers_to_f32(cli_element element, const void *values, size_t count, float *out) {
    const uint64_t all_ones = UINT64_MAX >> (64 - 8 * element.size);
    size_t first_inexact = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits =
            cli_load_bits((const unsigned char *)values + i * element.size, element.size);
        if (element.kind == CLI_BOOL)
            bits = bits != 0;
        bool negative = element.kind == CLI_SIGNED && bits > all_ones / 2;
        uint64_t magnitude = negative ? all_ones - bits + 1 : bits;
        out[i] = negative ? -(float)magnitude : (float)magnitude;
        if (first_inexact == count && !fits_f32(magnitude))
            first_inexact = i;
    }
    return first_inexact;
}

size_t cli_integers_to_i64(cli_element element, const void *values, size_t count, int64_t *out) {
    const uint64_t sign = element.kind == CLI_SIGNED ? UINT64_C(1) << (8 * element.size - 1) : 0;
    size_t first_inexact = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits =
            cli_load_bits((const unsigned char *)values + i * element.size, element.size);
        out[i] = (int64_t)((bits ^ sign) - sign);
        if (first_inexact == count && !sign && out[i] < 0)
            first_inexact = i;
    }
    return first_inexact;
}

/* A finite float with the sign above the exponent above the fraction. */
static float small_float(unsigned bits, int exponent_bits, int fraction_bits) {
    int bias = (1 << (exponent_bits - 1)) - 1;
    int exponent = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    unsigned fraction = bits & ((1u << fraction_bits) - 1);
    if (exponent)
        fraction |= 1u << fraction_bits;
    float magnitude = ldexpf((float)fraction, (exponent ? exponent : 1) - bias - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -magnitude : magnitude;
}

static float value_to_f32(akin_type type, uint64_t bits) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {.bits = type == AKIN_BF16 ? bits << 16 : bits};
    switch (type) {
    case AKIN_F16:
        if ((bits & 0x7C00) == 0x7C00)
            return bits & 0x3FF ? NAN : bits & 0x8000 ? -INFINITY : INFINITY;
        return small_float((unsigned)bits, 5, 10);
    case AKIN_F8:
        return (bits & 0x7F) == 0x7F ? NAN : small_float((unsigned)bits, 4, 3);
    case AKIN_I8:
        return (int8_t)bits;
    case AKIN_U8:
        return (uint8_t)bits;
    case AKIN_F64:
        return (float)value.f64;
    default:
        return value.f32;
    }
}

void cli_values_to_f32(akin_type type, const void *values, size_t count, float *out) {
    size_t size = akin_type_size(type);
    for (size_t i = 0; i < count; i++)
        out[i] = value_to_f32(type, cli_load_bits((const unsigned char *)values + i * size, size));
}
