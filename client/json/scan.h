/* Reads JSON from a C string. Jansson parses values, since it keeps 64-bit integers and the order
 * of keys, and refuses bad UTF-8 and repeated keys as the daemon does. The cursor here only steps
 * through the members of a row, so that its vector and its plainest attributes can bypass Jansson.
 * A message says what is wrong and quotes the place; the caller adds whose text it is. */
#pragma once

#include "protocol/writer.h"

#include <jansson.h>

typedef struct {
    const char *at;
} akin_json;

/* Skips white space, and returns the first character of the next token, or 0 at the end. */
char akin_json_peek(akin_json *json);
akin_status akin_json_end(akin_json *json, akin_error *err);

/* Call before each item of a list or a map, and once after the last, counting `index` from 0.
 * `brackets` is "[]" or "{}". */
akin_status akin_json_next(akin_json *json, const char *brackets, size_t index, bool *more,
                           akin_error *err);

typedef struct {
    const char *bytes; /* The bytes do not end in a NUL. */
    size_t size;
    char *decoded; /* The caller frees this. It is NULL if `bytes` points into the JSON. */
} akin_json_string;

akin_status akin_json_read_string(akin_json *json, akin_json_string *out, akin_error *err);
bool akin_json_is(const akin_json_string *string, const char *text);
akin_status akin_json_read_key(akin_json *json, akin_json_string *out, akin_error *err);

typedef struct {
    double real;
    int64_t integer;
    bool fits; /* The number has no fraction or exponent, and `integer` holds it. */
} akin_json_number;

/* Reads a number without Jansson, which allocates a node for each. On 100 MB of 768-column rows,
 * Jansson 2.14 took 1.5 s of CPU to parse what this scanner parses in 0.6 s. */
akin_status akin_json_read_number(akin_json *json, akin_json_number *out, akin_error *err);

/* Parses the next value. The caller releases *out with json_decref. */
akin_status akin_json_parse(akin_json *json, json_t **out, akin_error *err);
akin_status akin_json_skip(akin_json *json, akin_error *err);
/* Reads any value and adds it to `to`, under `key`. With no writer it only checks the value. */
akin_status akin_json_copy(akin_json *json, akin_writer *to, const char *key, akin_error *err);
/* Like akin_json_copy, for a text that must be exactly one object. */
akin_status akin_json_copy_map(const char *text, akin_writer *to, const char *key, akin_error *err);
