/* Gathers the ids and attributes of an answer's rows from its parts. */
#pragma once

#include "akin.h"
#include "protocol/tensor.h"

typedef struct {
    char *data;
    size_t size, capacity; /* In bytes. */
} akin__array;

/* `capacity` is at least what the array holds. */
bool akin__array_reserve(akin__array *array, size_t capacity);
akin_status akin__array_add(akin__array *array, const void *bytes, size_t size, akin_error *err);

/* A column with an akin_value for each row, or with none at all. */
typedef struct {
    akin__array items, trees; /* Both hold pointers, and the items point into the trees. */
} akin__values;

/* Adds the list under `key`, if there is one, which must have `count` items. */
akin_status akin__values_add(akin__values *values, const msgpack_object *part, const char *key,
                             size_t count, akin_error *err);
const akin_value *akin__values_at(const akin__values *values, size_t row);
void akin__values_free(akin__values *values);

typedef struct {
    size_t count;
    akin__array integers;
    akin__values strings, attributes;
} akin__columns;

/* Adds a part's "ids" and "attributes". `shared` is the call's reply buffer, if it has one. */
akin_status akin__columns_add(akin__columns *columns, const msgpack_object *part,
                              const akin_buffer *shared, akin_error *err);
akin_status akin__columns_add_ids(akin__columns *columns, const msgpack_object *part,
                                  const char *key, const akin_buffer *shared, akin_error *err);
const char *akin__columns_string_id(const akin__columns *columns, size_t row);
void akin__columns_free(akin__columns *columns);

/* Points out->data at the values of a tensor that has been read, if they lie in `shared`. */
akin_status akin__locate(const char *key, const akin_buffer *shared, akin_tensor *out,
                         akin_error *err);
/* Reads a tensor of one dimension. out->data points at the values, which are unaligned, and
 * out->dim counts them. */
akin_status akin__read_list(const msgpack_object *part, const char *key, akin_type type,
                            const akin_buffer *shared, akin_tensor *out, akin_error *err);
/* Like akin__read_list, for a tensor of any shape. */
akin_status akin__read_tensor(const msgpack_object *part, const char *key, akin_type type,
                              const akin_buffer *shared, akin_tensor *out, akin_error *err);

/* Checks a part of a get or an export, and copies it into *records, which it makes if NULL. */
akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err);
