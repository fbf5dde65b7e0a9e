/* JSON-like values, read in place from msgpack that is known to be well formed. */
#pragma once

#include "protocol/frame.h"

#include <msgpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    AKIN_NULL,
    AKIN_BOOLEAN,
    AKIN_INTEGER,
    AKIN_REAL,
    AKIN_INSTANT, /* Never stored: what akin_as_instant makes of a text. */
    AKIN_TEXT,
    AKIN_LIST,
    AKIN_MAP,
} akin_datum_kind;

typedef struct {
    akin_datum_kind kind;
    uint32_t
        size; /* Bytes of text, items of a list, pairs of a map, or an instant's nanoseconds. */
    union {
        int64_t integer; /* A boolean's too, and an instant's seconds. */
        double real;
        const uint8_t *bytes; /* The text, or the first item. */
    };
} akin_datum;

/* What is left of the work that a call may do before it pauses. One unit is about the reading of
 * one value. A call always gets ahead if there is any, and may overdraw it a little. */
typedef ptrdiff_t akin_fuel;
#define AKIN_ENDLESS_FUEL PTRDIFF_MAX

/* The fuel for looking at a value, but not at its items. */
static inline akin_fuel akin_datum_cost(const akin_datum *datum) {
    return 1 + (datum->kind == AKIN_TEXT ? datum->size / 16 : 0);
}

/* How many values lie directly inside, counting a map's keys. */
static inline size_t akin_datum_items(const akin_datum *datum) {
    return datum->kind < AKIN_LIST ? 0 : (size_t)datum->size << (datum->kind == AKIN_MAP);
}

/* Returns where the whole value ends. What JSON has no word for is read as null. */
const uint8_t *akin_datum_read(const uint8_t *at, akin_datum *out);

/* The same without looking for the end, which for a list or a map takes a walk. */
akin_datum akin_datum_open(const uint8_t *at);

/* Likewise, but it returns what comes next, which for a list or a map is its first item. */
const uint8_t *akin_datum_next(const uint8_t *at, akin_datum *out);

/* Goes past *values whole values. If the fuel runs out, *values is what a further call must skip.
 */
const uint8_t *akin_datum_skip(const uint8_t *at, size_t *values, akin_fuel *fuel);

/* Adds a value to `out` as msgpack. Returns whether there was memory for it. */
bool akin_datum_pack(const akin_datum *datum, msgpack_sbuffer *out);

/* Converts a string that is an ISO 8601 time to an AKIN_INSTANT. Other values are unchanged. */
akin_datum akin_as_instant(const akin_datum *value);

/* A total order. Kinds do not mix, except that numbers compare exactly, by value. Text goes by its
 * bytes, and lists and maps by their sizes first. It reads no further than the smaller one ends. */
int akin_datum_compare(const akin_datum *a, const akin_datum *b);
/* The same, for qsort and bsearch. */
int akin_datum_order(const void *a, const void *b);
bool akin_datum_is_comparable(const akin_datum *a, const akin_datum *b);
/* The same order without a look at items, so lists or maps of one size tie. */
int akin_datum_compare_heads(const akin_datum *a, const akin_datum *b);
bool akin_datum_is(const akin_datum *datum, const char *text);

/* The comparison of the items of two lists or maps whose heads tie, which can pause. */
typedef struct {
    const uint8_t *a, *b;
    bool reads_times; /* Values that spell times compare as instants. Keys never do. */
    size_t depth;
    struct {
        size_t left;
        bool is_map;
    } open[AKIN_MAX_DEPTH];
} akin_comparison;

void akin_comparison_begin(akin_comparison *comparison, const akin_datum *a, const akin_datum *b,
                           bool reads_times);
/* Returns whether it has come to its end, and set *order. */
bool akin_comparison_run(akin_comparison *comparison, akin_fuel *fuel, int *order);
/* Both at once, for any two values. */
int akin_datum_compare_whole(const akin_datum *a, const akin_datum *b, bool reads_times);

/* For messages: 17 or "name", cut short if need be. Returned by value, as akin_text_bytes is. */
typedef struct {
    char text[96];
} akin_datum_text;
akin_datum_text akin_datum_quote(const akin_datum *id);
