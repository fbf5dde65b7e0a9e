/* A matrix scan computes every score of some queries against some rows. It goes through the matrix
 * in row-major order, one block for each engine job, so any size needs bounded memory. */
#pragma once

#include "daemon/engine/dense/matrix.h"
#include "daemon/query/slot_list.h"

/* A block of the matrix: `queries` from `query` on, against `rows` from `row` on. */
typedef struct {
    size_t query, queries, row, rows;
} akin_matrix_block;

typedef struct {
    /* The caller sets these, and the job's kind, requester, table, mask, fields and metric. */
    akin_vectors queries;
    size_t rows;
    const uint32_t *slots;              /* The rows' slots, or NULL if they run from 0. */
    const akin_normaliser *normalisers; /* Optional: [queries] */
    const char *noun;                   /* What error messages call a query. */
    size_t first_number;                /* The number that they give the first query. */

    akin_matrix_job job;
    akin_matrix_block block; /* What the last job has scored. Zero it to start again. */
} akin_matrix_scan;

static inline void akin_matrix_scan_over(akin_matrix_scan *scan, const akin_slot_list *by_ordinal) {
    scan->rows = by_ordinal->list.count;
    scan->slots = by_ordinal->is_run ? NULL : by_ordinal->slots;
}

bool akin_matrix_scan_has_ended(const akin_matrix_scan *scan);
/* Sets up the next job, all but its output, which must hold job.queries.rows * job.rows scores. */
akin_status akin_matrix_scan_prepare(akin_matrix_scan *scan, size_t most_scores,
                                     const akin_backend *backend, akin_error *err);
/* Moves past the block of a job that has ended, and returns the job's outcome. An invalid query
 * makes that a failure. */
const akin_error *akin_matrix_scan_absorb(akin_matrix_scan *scan);
void akin_matrix_scan_destroy(akin_matrix_scan *scan);
