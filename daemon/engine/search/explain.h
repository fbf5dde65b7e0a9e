/* The job that gives each field's own score for some hits of a weighted table. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/engine/search/encoding.h"

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *mask; /* The mask and the queries are those of the search. */
    akin_input queries;
    size_t count; /* From 1 to AKIN_JOB_ROWS. */
    const akin_listed_hit *hits;
    float *scores;          /* [count][fields] */
    akin_encoding encoding; /* Engine state. */
} akin_explain_job;

extern const akin_job_kind akin_explain_kind;

/* Returns how many queries a job may have, given that it encodes all fields whatever their weights.
 * Any thread may call it. */
size_t akin_explain_width(const akin_table *table, const akin_memory *memory);
