#include "daemon/store/data/datum.h"

#include "daemon/store/data/instant.h"
#include "kernels/common/portable.h"
#include "protocol/common.h"

#include <inttypes.h>
#include <stdio.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds any integer and any double");

enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xA0,
    NIL = 0xC0,
    FALSE = 0xC2,
    BIN8 = 0xC4,
    FLOAT32 = 0xCA,
    FLOAT64 = 0xCB,
    UINT8 = 0xCC,
    INT8 = 0xD0,
    STR8 = 0xD9,
    ARRAY16 = 0xDC,
    MAP16 = 0xDE,
    NEGATIVE = 0xE0,
};

static uint64_t big_endian(const uint8_t **at, unsigned bytes) {
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | *(*at)++;
    return value;
}

static akin_datum integer(int64_t value) {
    return (akin_datum){AKIN_INTEGER, .integer = value};
}

static akin_datum read_number(const uint8_t **at, uint8_t tag) {
    unsigned bytes = 1u << (tag & 3);
    uint64_t bits = big_endian(at, bytes);
    if (tag >= INT8)
        return integer((int64_t)(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes));
    if (tag >= UINT8)
        return bits > INT64_MAX ? (akin_datum){0} : integer((int64_t)bits);
    double real = akin_bits_float((uint32_t)bits);
    if (tag == FLOAT64)
        memcpy(&real, &bits, sizeof real);
    return isfinite(real) ? (akin_datum){AKIN_REAL, .real = real} : (akin_datum){0};
}

/* Reads a value's tag and length. For text, a list or a map it leaves *at on the contents. */
static inline __attribute__((always_inline)) akin_datum read_head(const uint8_t **at) {
    uint8_t tag = *(*at)++;
    if (tag < FIXMAP || tag >= NEGATIVE)
        return integer((int8_t)tag);
    if (tag < FIXSTR)
        return (akin_datum){tag < FIXARRAY ? AKIN_MAP : AKIN_LIST, .size = tag & 0x0Fu};
    if (tag < NIL)
        return (akin_datum){AKIN_TEXT, .size = tag & 0x1Fu};
    if (tag >= ARRAY16)
        return (akin_datum){tag < MAP16 ? AKIN_LIST : AKIN_MAP,
                            .size = (uint32_t)big_endian(at, 2u << (tag & 1))};
    if (tag >= STR8)
        return (akin_datum){AKIN_TEXT, .size = (uint32_t)big_endian(at, 1u << (tag - STR8))};
    if (tag >= FLOAT32)
        return read_number(at, tag);
    if (tag >= BIN8) {
        uint64_t bytes = big_endian(at, 1u << (tag - BIN8));
        *at += bytes;
    } else if (tag >= FALSE) {
        return (akin_datum){AKIN_BOOLEAN, .integer = tag - FALSE};
    }
    return (akin_datum){0};
}

const uint8_t *akin_datum_next(const uint8_t *at, akin_datum *out) {
    akin_datum datum = read_head(&at);
    if (datum.kind >= AKIN_TEXT)
        datum.bytes = at;
    *out = datum;
    return at + (datum.kind == AKIN_TEXT ? datum.size : 0);
}

const uint8_t *akin_datum_skip(const uint8_t *at, size_t *values, akin_quota *quota) {
    size_t left = *values;
    akin_quota remaining = *quota;
    for (; left && remaining > 0; left--, remaining--) {
        akin_datum item = read_head(&at);
        at += item.kind == AKIN_TEXT ? item.size : 0;
        left += akin_datum_items(&item);
    }
    *values = left;
    *quota = remaining;
    return at;
}

static const uint8_t *skip_items(const uint8_t *at, const akin_datum *datum) {
    size_t items = akin_datum_items(datum);
    return items ? akin_datum_skip(at, &items, &(akin_quota){AKIN_UNLIMITED_QUOTA}) : at;
}

const uint8_t *akin_datum_read(const uint8_t *at, akin_datum *out) {
    at = akin_datum_next(at, out);
    return skip_items(at, out);
}

akin_datum akin_datum_open(const uint8_t *at) {
    akin_datum datum;
    akin_datum_next(at, &datum);
    return datum;
}

static int pack_head(msgpack_packer *packer, const akin_datum *datum) {
    switch (datum->kind) {
    case AKIN_BOOLEAN:
        return datum->integer ? msgpack_pack_true(packer) : msgpack_pack_false(packer);
    case AKIN_INTEGER:
        return msgpack_pack_int64(packer, datum->integer);
    case AKIN_REAL:
        return msgpack_pack_double(packer, datum->real);
    case AKIN_INSTANT:
        return msgpack_pack_timestamp(packer, &(msgpack_timestamp){datum->integer, datum->size});
    case AKIN_TEXT:
        return msgpack_pack_str(packer, datum->size);
    case AKIN_LIST:
        return msgpack_pack_array(packer, datum->size);
    case AKIN_MAP:
        return msgpack_pack_map(packer, datum->size);
    default:
        return msgpack_pack_nil(packer);
    }
}

bool akin_datum_pack(const akin_datum *datum, msgpack_sbuffer *out) {
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, msgpack_sbuffer_write);
    if (pack_head(&packer, datum) != 0)
        return false;
    if (datum->kind < AKIN_TEXT)
        return true;
    const uint8_t *end =
        datum->kind == AKIN_TEXT ? datum->bytes + datum->size : skip_items(datum->bytes, datum);
    return !msgpack_sbuffer_write(out, (const char *)datum->bytes, (size_t)(end - datum->bytes));
}

akin_datum akin_as_instant(const akin_datum *value) {
    akin_instant time;
    if (value->kind != AKIN_TEXT || !akin_instant_parse(value->bytes, value->size, &time))
        return *value;
    return (akin_datum){AKIN_INSTANT, time.nanoseconds, .integer = time.seconds};
}

#define SIGN_OF(a, b) (((a) > (b)) - ((a) < (b)))

static akin_datum_kind family_of(const akin_datum *datum) {
    return datum->kind == AKIN_REAL ? AKIN_INTEGER : datum->kind;
}

static long double number_of(const akin_datum *datum) {
    return datum->kind == AKIN_REAL ? (long double)datum->real : (long double)datum->integer;
}

bool akin_datum_is_comparable(const akin_datum *a, const akin_datum *b) {
    return family_of(a) == family_of(b);
}

/* Ignores items, so two lists or maps of the same size are equal. */
static int compare_heads(const akin_datum *a, const akin_datum *b) {
    if (!akin_datum_is_comparable(a, b))
        return SIGN_OF(a->kind, b->kind);
    if (a->kind == AKIN_REAL || b->kind == AKIN_REAL)
        return SIGN_OF(number_of(a), number_of(b));
    int order = a->kind < AKIN_TEXT    ? SIGN_OF(a->integer, b->integer)
                : a->kind == AKIN_TEXT ? memcmp(a->bytes, b->bytes, akin_min(a->size, b->size))
                                       : 0;
    return order ? order : SIGN_OF(a->size, b->size);
}

static void open_items(akin_comparison *self, const akin_datum *datum) {
    self->open[self->depth].left = akin_datum_items(datum);
    self->open[self->depth++].is_map = datum->kind == AKIN_MAP;
}

/* As long as all heads are equal the two values have the same shape, so one pass can read them side
 * by side. */
bool akin_compare_in_steps(akin_comparison *state, const akin_datum *a, const akin_datum *b,
                           bool reads_times, akin_quota *quota, int *order) {
    *order = compare_heads(a, b);
    *quota -= akin_datum_cost(a);
    if (*order || a->kind < AKIN_LIST)
        return true;
    if (!state->depth) {
        state->a = a->bytes;
        state->b = b->bytes;
        open_items(state, a);
    }
    while (state->depth && !*order) {
        size_t top = state->depth - 1;
        if (state->open[top].left == 0) {
            state->depth--;
            continue;
        }
        if (*quota <= 0)
            return false;
        bool is_key = state->open[top].left-- % 2 == 0 && state->open[top].is_map;
        akin_datum left, right;
        state->a = akin_datum_next(state->a, &left);
        state->b = akin_datum_next(state->b, &right);
        *quota -= akin_datum_cost(&left) + akin_datum_cost(&right);
        if (reads_times && !is_key) {
            left = akin_as_instant(&left);
            right = akin_as_instant(&right);
        }
        *order = compare_heads(&left, &right);
        if (left.kind >= AKIN_LIST)
            open_items(state, &left);
    }
    state->depth = 0;
    return true;
}

int akin_datum_compare_whole(const akin_datum *a, const akin_datum *b, bool reads_times) {
    akin_comparison state;
    int order;
    state.depth = 0;
    akin_compare_in_steps(&state, a, b, reads_times, &(akin_quota){AKIN_UNLIMITED_QUOTA}, &order);
    return order;
}

int akin_datum_compare(const akin_datum *a, const akin_datum *b) {
    return a->kind < AKIN_LIST ? compare_heads(a, b) : akin_datum_compare_whole(a, b, false);
}

int akin_datum_order(const void *a, const void *b) {
    return akin_datum_compare(a, b);
}

akin_datum_text akin_datum_quote(const akin_datum *id) {
    enum { MOST = 80 };
    akin_datum_text quoted;
    if (id->kind == AKIN_TEXT)
        snprintf(quoted.text, sizeof quoted.text, "\"%.*s%s\"", (int)akin_min(id->size, MOST),
                 (const char *)id->bytes, id->size > MOST ? "..." : "");
    else
        snprintf(quoted.text, sizeof quoted.text, "%" PRId64, id->integer);
    return quoted;
}
