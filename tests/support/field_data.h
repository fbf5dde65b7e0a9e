/* Seeded rows and queries with several fields, named f0, f1, ..., and their scores. */
#pragma once

#include "tests/support/hard_data.h"

typedef struct {
    size_t count, rows, queries;
    hard_data of[AKIN_MAX_FIELDS];
    char names[AKIN_MAX_FIELDS][8];
    uint8_t *row_has[AKIN_MAX_FIELDS], *query_has[AKIN_MAX_FIELDS];
    akin_field_weight weights[AKIN_MAX_FIELDS];
    akin_field_vectors row_vectors[AKIN_MAX_FIELDS], query_vectors[AKIN_MAX_FIELDS];
} field_data;

/* Each field has a dimension of up to shape.dim, and its own form. DATA_KINDS gives each its own
 * kind too. One vector in `missing` is missing, unless that is 0. */
field_data *field_data_make(data_shape shape, size_t fields, data_kind kind, size_t missing,
                            uint64_t seed);
void field_data_free(field_data *data);
void field_data_add(const field_data *data, akin_client *client, const char *name);

/* Returns the score of a query, or if `stored` of a row, against a row; NaN if that is no hit.
 * `own` receives each field's score, unless it is NULL. */
float field_data_score(const field_data *data, bool stored, size_t query, size_t row, float *own);
/* Returns the score of two rows in a dedupe, or NaN if they cannot be duplicates. */
float field_data_copy_score(const field_data *data, size_t a, size_t b);
