/* JSON-like values, read in place from msgpack that is known to be well formed. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    AKIN_NULL,
    AKIN_BOOLEAN,
    AKIN_INTEGER,
    AKIN_REAL,
    AKIN_TEXT,
    AKIN_LIST,
    AKIN_MAP,
} akin_datum_kind;

typedef struct {
    akin_datum_kind kind;
    uint32_t size; /* Bytes of text, items of a list, or pairs of a map. */
    union {
        int64_t integer; /* A boolean's too. */
        double real;
        const uint8_t *bytes; /* The text, or the first item. */
    };
} akin_datum;

/* Returns where the whole value ends. What JSON has no word for is read as null. */
const uint8_t *akin_datum_read(const uint8_t *at, akin_datum *out);

/* The same without looking for the end, which for a list or a map takes a walk. */
akin_datum akin_datum_open(const uint8_t *at);

/* Adds a value to `out` as msgpack. Returns whether there was memory for it. */
bool akin_datum_pack(const akin_datum *datum, msgpack_sbuffer *out);

/* A total order. Kinds do not mix, except that numbers compare exactly, by value. */
int akin_datum_compare(const akin_datum *a, const akin_datum *b);
/* The same, for qsort and bsearch. */
int akin_datum_order(const void *a, const void *b);
bool akin_datum_is_comparable(const akin_datum *a, const akin_datum *b);
bool akin_datum_is(const akin_datum *datum, const char *text);

/* For messages: 17 or "name", cut short if need be. Returned by value, as akin_text_bytes is. */
typedef struct {
    char text[96];
} akin_datum_text;
akin_datum_text akin_datum_quote(const akin_datum *id);
