/* The job that scores pairs of stored rows. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/table.h"

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *live; /* With at least one row. */
    akin_metric metric;    /* Optional, in place of each field's own. */
    const double *weights; /* [fields] */

    size_t count;          /* From 1 to akin_pairs_width. */
    const uint32_t *slots; /* [count][2], or NULL to have the back end find the slots from `ids`. */
    akin_input ids;
    uint64_t seed;

    akin_buffer_ref scores, field_scores; /* The latter is optional. */
    uint32_t unknown; /* The index of the first of the ids that no row has, or AKIN_NO_SLOT. */
} akin_pairs_job;

extern const akin_job_kind akin_pairs_kind;

/* Returns whether so many pairs are worth an index of ids on the back end, and it has room for one.
 * Any thread may call it. */
bool akin_pairs_suit_index(const akin_pairs_job *job, size_t pairs, const akin_memory *memory);
size_t akin_pairs_width(const akin_pairs_job *job, const akin_memory *memory);
