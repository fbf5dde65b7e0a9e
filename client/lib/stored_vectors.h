/* Gathers the stored vectors of an answer's rows or hits from its parts. */
#pragma once

#include "client/lib/columns.h"
#include "protocol/fields.h"

typedef struct {
    char name[AKIN_FIELD_NAME_BYTES];
    akin_matrix shape;
    akin__array values, present;
} akin__vector_column;

/* Zero it first. */
typedef struct {
    akin__vector_column *columns; /* The one of a plain collection, or one for each field. */
    size_t count;
    bool has_fields;
} akin__stored_vectors;

/* Adds a part's "vectors" or "fields", if it has any. There must then be `rows` in all. */
akin_status akin__stored_vectors_add(akin__stored_vectors *stored, const msgpack_object *part,
                                     size_t rows, akin_error *err);
/* These return `rows` rows from `first` on, or zeros if there is no such column. */
akin_matrix akin__stored_matrix(const akin__stored_vectors *stored, size_t first, size_t rows);
akin_field_vectors akin__stored_field(const akin__stored_vectors *stored, size_t index,
                                      size_t first, size_t rows);
void akin__stored_vectors_free(akin__stored_vectors *stored);
