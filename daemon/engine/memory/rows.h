/* The jobs that put rows into a table and take them out. Each has 1 to AKIN_JOB_ROWS slots. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/engine/memory/segments.h"

/* Copies rows into slots, growing the table if need be, and validates them. */
typedef struct {
    akin_job job;
    akin_table *table;
    const uint32_t *slots; /* [input.rows], rising. */
    akin_vectors input;    /* At most akin_store_rows. */
    uint32_t *validations; /* [fields][input.rows], for the job to fill. */
} akin_store_job;

extern const akin_job_kind akin_store_kind;

static inline size_t akin_store_rows(const akin_vectors *input) {
    return akin_min(AKIN_JOB_ROWS / input->count,
                    AKIN_UPLOAD_BYTES / akin_max(akin_vectors_row_bytes(input), 1));
}

/* Copies stored rows to the host, one after another. */
typedef struct {
    akin_job job;
    const akin_table *table;
    const uint32_t *slots;
    size_t count; /* At most akin_fetch_rows. */
    void *output;
} akin_fetch_job;

extern const akin_job_kind akin_fetch_kind;

static inline size_t akin_fetch_rows(const akin_table *table) {
    return akin_min(AKIN_JOB_ROWS, AKIN_FETCH_BYTES / akin_stored_bytes(table));
}

/* The mean of this many rows is within a 64th of their spread of the true one. */
enum { AKIN_SAMPLE_ROWS = 4096 };

typedef struct {
    size_t count;
    uint32_t slots[AKIN_SAMPLE_ROWS];
} akin_sample;

/* Encodes and numbers stored rows of one segment, after which a mask may show them. A table that
 * has no centre yet takes the mean of the sample. */
typedef struct {
    akin_job job;
    akin_table *table;
    const uint32_t *slots, *ordinals;
    const int64_t *ids;
    size_t count;
    const akin_sample *sample;
    bool took_sample; /* Out: whether this job used the sample. */
} akin_encode_job;

extern const akin_job_kind akin_encode_kind;

/* One step of a move to a new centre. The first takes the mean of the sample, unless an earlier
 * move was left half done; each of the others re-encodes a segment. A step that fails changes
 * nothing. */
typedef struct {
    akin_job job;
    akin_table *table;
    const akin_sample *sample; /* NULL after the first step. */
    bool arrived;              /* Set by the step that completes the move. */
} akin_move_job;

extern const akin_job_kind akin_move_kind;
