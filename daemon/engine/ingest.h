/* The jobs that fill a table. A run of slots lies within one segment. */
#pragma once

#include "daemon/engine/table.h"

/* Copies rows into a run of slots, growing the table if need be, and judges them. */
typedef struct {
    akin_job job;
    akin_table *table;
    uint32_t first_slot;
    akin_input input;   /* At most AKIN_UPLOAD_BYTES. */
    uint32_t *verdicts; /* [input.rows], for the job to fill. */
} akin_store_job;

extern const akin_job_kind akin_store_kind;

/* The mean of this many rows is within a 64th of their spread of the true one. */
enum { AKIN_SAMPLE_ROWS = 4096 };

typedef struct {
    size_t count;
    uint32_t slots[AKIN_SAMPLE_ROWS];
    akin_place places[AKIN_SAMPLE_ROWS]; /* For the job's own use. */
} akin_sample;

/* Encodes and ranks a run of stored rows, after which a view may show them. A table that has no
 * centre yet takes the mean of the sample. */
typedef struct {
    akin_job job;
    akin_table *table;
    uint32_t first_slot, count, first_rank;
    akin_sample *sample;
} akin_encode_job;

extern const akin_job_kind akin_encode_kind;

/* One step of a move to a new centre. If no move is under way, it takes the mean of the sample;
 * else it re-encodes a segment. A step that fails changes nothing. */
typedef struct {
    akin_job job;
    akin_table *table;
    akin_sample *sample;
    bool arrived; /* Set by the step that completes the move. */
} akin_move_job;

extern const akin_job_kind akin_move_kind;
