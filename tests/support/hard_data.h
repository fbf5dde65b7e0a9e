/* Generates seeded vectors that are hard to search exactly, and stores them in collections. */
#pragma once

#include "tests/support/oracle.h"

typedef enum {
    DATA_NORMAL,
    DATA_DUPLICATES,   /* A few rows, over and over. */
    DATA_SORTED,       /* Each row is nearer to the queries than the last. */
    DATA_LARGE_MEAN,   /* A small spread around a far point. */
    DATA_NEAR_TIES,    /* Scores that differ in their last bits, or not at all. */
    DATA_MIXED_ROWS,   /* Each vector has its own magnitude, from 1e-38 to 1e15. */
    DATA_MIXED_VALUES, /* Each value has its own magnitude. */
    DATA_TINY,
    DATA_SMALL, /* Products begin to underflow in float32. */
    DATA_HUGE,
    DATA_SPARSE,   /* Some vectors are all zero. */
    DATA_OPPOSED,  /* Every rounding error of a row lines up with the query. */
    DATA_CLUSTERS, /* Tight, far apart, and stored side by side. */
    DATA_KINDS,
} data_kind;

enum { STORED_TYPES = 6, METRICS = 3, FORMS = STORED_TYPES * METRICS };

typedef struct {
    size_t rows, dim, queries, k;
} data_shape;

typedef struct {
    oracle reference;
    akin_type type;
    double *unrounded; /* The rows to send, which the daemon must round as the oracle has. */
} hard_data;

/* `form` counts through every pair of a stored type and a metric. */
hard_data hard_data_make(data_shape shape, data_kind kind, size_t form, uint64_t seed);
/* Makes vectors like a model's embeddings. Their variance falls from one hidden axis to the next,
 * and the rows come in documents whose rows are alike. `model` chooses the axes. */
hard_data hard_data_lifelike(data_shape shape, size_t form, uint64_t model);
void hard_data_free(hard_data *data);

/* Adds that range of the rows, creating the collection if need be. */
void hard_data_add(const hard_data *data, akin_client *client, const char *name, size_t first,
                   size_t end);
