/* Goes through all the scores of some queries against some rows, a job at a time, in order. */
#pragma once

#include "daemon/engine/dense/matrix.h"
#include "daemon/query/slot_list.h"

typedef struct {
    size_t query, queries, row, rows;
} akin_patch;

typedef struct {
    /* The caller sets these, and the job's kind, requester, table, mask, fields and metric. */
    akin_vectors queries;
    size_t rows;
    const uint32_t *slots;              /* NULL for those from 0 on. */
    const akin_normaliser *normalisers; /* Optional: [queries] */
    const char *noun;                   /* What messages call a query, */
    size_t first_number;                /* and from where they count. */

    akin_matrix_job job;
    akin_patch patch; /* That the last job has scored. Zero it to start. */
} akin_sweep;

static inline void akin_sweep_over(akin_sweep *sweep, const akin_slot_list *by_ordinal) {
    sweep->rows = by_ordinal->list.count;
    sweep->slots = by_ordinal->is_run ? NULL : by_ordinal->slots;
}

bool akin_sweep_has_ended(const akin_sweep *sweep);
/* Readies the next job but for its `scores`, and says how many of those it may have. */
akin_status akin_sweep_prepare(akin_sweep *sweep, size_t most_scores, const akin_backend *backend,
                               size_t *scores, akin_error *err);
/* Once that job has succeeded. Fails for a flawed query. */
akin_status akin_sweep_absorb(akin_sweep *sweep, akin_error *err);
void akin_sweep_destroy(akin_sweep *sweep);
