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

/* Copies some fields of stored rows into other slots, without passing through the host. */
typedef struct {
    akin_job job;
    const akin_table *table;
    const uint32_t *from, *to;
    size_t count;     /* At most akin_fetch_rows. */
    unsigned fields;  /* Bit f stands for field f. */
    uint8_t *present; /* [all fields][count]: whether the row in `from` has the field. */
} akin_copy_job;

extern const akin_job_kind akin_copy_kind;

/* The mean of this many rows is within a 64th of their spread of the true one. */
enum { AKIN_SAMPLE_ROWS = 4096 };

typedef struct {
    size_t count;
    uint32_t slots[AKIN_SAMPLE_ROWS];
} akin_sample;

/* Encodes and numbers stored rows of one segment, after which a mask may show them. A table that
 * has room for codes but no centre yet takes the mean of the sample. */
typedef struct {
    akin_job job;
    akin_table *table;
    const uint32_t *slots, *ordinals;
    const int64_t *ids;
    size_t count;
    const akin_sample *sample;
    bool took_sample; /* Out: whether this job used the sample. */
    size_t planned;   /* Engine state, which is 0 at first. */
} akin_encode_job;

extern const akin_job_kind akin_encode_kind;

/* Gives codes to a table that was too small for them, unless memory is short. */
typedef struct {
    akin_job job;
    akin_table *table;
} akin_add_codes_job;

extern const akin_job_kind akin_add_codes_kind;

/* A plan in the making, with what is left of its scratch and of the host's list of places. */
typedef struct {
    const akin_table *table;
    akin_plan *plan;
    akin_arena scratch;
    akin_place *places;
} akin_row_planner;

akin_row_planner akin_row_planner_for(const akin_table *table, akin_memory *memory,
                                      akin_plan *plan);
/* Sends the addresses of a list of slots or, if there is no list, of the run that starts at
 * `first`. */
const akin_place *akin_send_places(akin_row_planner *p, const uint32_t *slots, size_t first,
                                   size_t count);
/* These two work on each field of the newer basis, or of the other. */
void akin_plan_average(akin_row_planner *p, const akin_sample *sample, bool newer);
/* The caller gives all of `args` but the layout and the basis. */
void akin_plan_codes(const akin_row_planner *p, akin_encode_args args, bool newer);
