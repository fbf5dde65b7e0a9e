/* A datum is one JSON-like value, read in place from msgpack that has already been validated. A
 * string, list or map points into that msgpack. */
#pragma once

#include "protocol/frame.h"

#include <string.h>

typedef enum {
    AKIN_NULL,
    AKIN_BOOLEAN,
    AKIN_INTEGER,
    AKIN_REAL,
    AKIN_INSTANT, /* Never stored. Only akin_as_instant makes one. */
    AKIN_TEXT,
    AKIN_LIST,
    AKIN_MAP,
} akin_datum_kind;

typedef struct {
    akin_datum_kind kind;
    /* The bytes of a text, the items of a list, the pairs of a map, or an instant's nanoseconds. */
    uint32_t size;
    union {
        int64_t integer; /* Also holds a boolean, and an instant's seconds. */
        double real;
        const uint8_t *bytes; /* The text, or the first item. */
    };
} akin_datum;

static inline akin_datum akin_text_datum(msgpack_object_str text) {
    return (akin_datum){AKIN_TEXT, text.size, .bytes = (const uint8_t *)text.ptr};
}

/* A quota is the work that a call may still do before it must pause, so that no value, however
 * large, holds up the event loop. One unit is about the cost of reading one value. A call with a
 * positive quota always makes progress, and may overdraw it a little. */
typedef ptrdiff_t akin_quota;
#define AKIN_UNLIMITED_QUOTA PTRDIFF_MAX

/* Returns the quota that reading a value costs, without its items. */
static inline akin_quota akin_datum_cost(const akin_datum *datum) {
    return 1 + (datum->kind == AKIN_TEXT ? datum->size / 16 : 0);
}

/* Returns how many values are directly inside a list or map, counting a map's keys. */
static inline size_t akin_datum_items(const akin_datum *datum) {
    return datum->kind < AKIN_LIST ? 0 : (size_t)datum->size << (datum->kind == AKIN_MAP);
}

/* Reads a value, and returns the address after all of it. Types that JSON lacks are read as
 * null. */
const uint8_t *akin_datum_read(const uint8_t *at, akin_datum *out);

/* Reads a value without finding its end, which saves a walk through a list or map. */
akin_datum akin_datum_open(const uint8_t *at);

/* Reads a value, and returns the address of what comes next: for a list or map, its first item. */
const uint8_t *akin_datum_next(const uint8_t *at, akin_datum *out);

/* Skips *values whole values. If the quota runs out, *values is left as the number still to
 * skip. */
const uint8_t *akin_datum_skip(const uint8_t *at, size_t *values, akin_quota *quota);

/* Appends a value to `out` as msgpack. Returns false if memory ran out. */
bool akin_datum_pack(const akin_datum *datum, msgpack_sbuffer *out);

/* Converts a string that is an ISO 8601 time to an AKIN_INSTANT. Other values are unchanged. */
akin_datum akin_as_instant(const akin_datum *value);

/* Compares in a total order. Different kinds are ordered by kind, except that integers and reals
 * compare exactly by value. Text compares by bytes, and lists and maps by size first. It never
 * reads beyond the end of the smaller value. */
int akin_datum_compare(const akin_datum *a, const akin_datum *b);
/* akin_datum_compare with the signature of qsort and bsearch. */
int akin_datum_order(const void *a, const void *b);
bool akin_datum_is_comparable(const akin_datum *a, const akin_datum *b);
static inline bool akin_datum_is(const akin_datum *datum, const char *text) {
    return datum->kind == AKIN_TEXT && datum->size == strlen(text) &&
           memcmp(datum->bytes, text, strlen(text)) == 0;
}

/* The state of a comparison that has paused inside lists or maps. Set `depth` to 0 first. */
typedef struct {
    size_t depth;
    const uint8_t *a, *b;
    struct {
        size_t left;
        bool is_map;
    } open[AKIN_MAX_DEPTH];
} akin_comparison;

/* Compares as akin_datum_compare does. Returns false if the quota ran out, and must then be called
 * again with the same values. With `reads_times`, items that spell times compare as instants. */
bool akin_compare_in_steps(akin_comparison *state, const akin_datum *a, const akin_datum *b,
                           bool reads_times, akin_quota *quota, int *order);
/* Does the same without pausing. */
int akin_datum_compare_whole(const akin_datum *a, const akin_datum *b, bool reads_times);

/* Formats an id or a key for a message, as 17 or "name", shortened if it is long. */
typedef struct {
    char text[96];
} akin_datum_text;
akin_datum_text akin_datum_quote(const akin_datum *id);
