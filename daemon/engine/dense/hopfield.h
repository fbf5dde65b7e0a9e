/* The job that does one Hopfield update for some queries. Each of its plans covers one slab of
 * patterns. */
#pragma once

#include "daemon/engine/dense/dense.h"
#include "daemon/engine/dense/overlap.h"

enum { AKIN_HOPFIELD_QUERIES = 1024 };

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *patterns; /* With at least one row. */
    size_t field;
    double beta;
    akin_precision precision; /* AKIN_HIGH_HALVES only for f16 rows. */
    akin_vectors queries;     /* At most akin_hopfield_width. */

    size_t answered;                 /* Out: how many of the first queries the job took. */
    akin_buffer_ref results;         /* [answered][dim] */
    akin_hopfield_outcome *outcomes; /* [answered] */
    akin_pair_sample *sample;        /* Optional. */

    size_t slabs_done; /* Engine state. Zero it for each submission. */
} akin_hopfield_job;

extern const akin_job_kind akin_hopfield_kind;

/* Returns the most queries that a job of that precision should have. Any thread may call it. */
size_t akin_hopfield_width(const akin_hopfield_job *job, const akin_backend *backend);
