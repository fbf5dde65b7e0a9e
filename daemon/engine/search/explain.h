/* The job that gives each field's own score for some hits of a weighted table. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/engine/search/encoding.h"

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *mask; /* The search's. */
    akin_input queries;    /* Likewise. */
    size_t count;          /* From 1 to AKIN_JOB_ROWS. */
    const akin_listed_hit *hits;
    float *scores;          /* [count][fields] */
    akin_encoding encoding; /* The engine's. */
} akin_explain_job;

extern const akin_job_kind akin_explain_kind;

/* Any thread. How many queries a job may have: it encodes all fields, whatever their weights. */
size_t akin_explain_width(const akin_table *table, const akin_memory *memory);
