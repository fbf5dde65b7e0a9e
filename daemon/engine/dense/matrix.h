/* The job that scores some queries against a run of rows. Each of its plans covers one slab of
 * rows. */
#pragma once

#include "daemon/engine/dense/dense.h"

enum { AKIN_MATRIX_QUERIES = 4096 };

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *mask; /* It must cover all the rows. */
    size_t first_field, field_count;
    akin_metric metric;   /* With several fields, dot. */
    akin_vectors queries; /* As for akin_dense_place_queries; at most AKIN_MATRIX_QUERIES. */

    size_t rows;           /* At least 1; akin_matrix_shape has the most. */
    const uint32_t *slots; /* [rows], or NULL for those from `first_slot` on. */
    uint32_t first_slot;

    /* Optional: [queries]. This and the next two are as in akin_matrix_args. */
    const akin_normaliser *normalisers;
    double beta;
    bool logarithms;

    size_t answered;         /* Out: how many of the first queries the job took. */
    akin_buffer_ref scores;  /* [answered][rows] */
    akin_query_facts *facts; /* [answered] */

    size_t rows_done; /* Engine state. Zero it for each submission. */
} akin_matrix_job;

/* These are the same job, in the role of each request. */
extern const akin_job_kind akin_matrix_kind, akin_fuse_kind, akin_attention_kind;

typedef struct {
    size_t queries, rows;
} akin_matrix_extent;

/* Returns how much of `left` one job should take: whole rows of scores, or a piece of one. Any
 * thread may call it. */
akin_matrix_extent akin_matrix_shape(const akin_matrix_job *job, akin_matrix_extent left,
                                     size_t most_scores, const akin_backend *backend);
