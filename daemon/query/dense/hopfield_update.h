/* The Hopfield update takes a window of queries through their steps, each at the lowest precision
 * that is accurate enough.
 *
 * A step is first tried on tensor cores, or for a few queries in float32. If the high halves of the
 * values leave many results too uncertain, the step is repeated with both halves. Queries that are
 * still uncertain are repeated in float64. */
#pragma once

#include "daemon/engine/dense/hopfield.h"
#include "daemon/store/collection.h"

typedef struct akin_hopfield_update {
    /* The caller sets these, and the job's requester, table, patterns, field and beta. */
    akin_collection *collection;
    akin_input queries; /* Those of every window. */
    size_t most_steps;
    double tolerance; /* If not 0, a window stops once no query moves by more. */
    bool in_float64;
    void (*done)(struct akin_hopfield_update *update, const akin_error *error);

    size_t first, count, steps;
    bool settled;
    akin_input before; /* The states that its last step began with. */
    akin_hopfield_outcome *outcomes;

    size_t width; /* The most queries in a window. */
    size_t next;  /* The first query of the step's next job. */
    akin_precision precision;
    bool is_refining; /* The step's uncertain queries are being repeated in float64. */
    akin_buffer_ref output, after;
    float *states; /* With several steps, two windows that take turns as input and output. */
    akin_pair_sample sample;
    akin_pattern_overlap overlap;
    akin_hopfield_job job;
} akin_hopfield_update;

/* Chooses how many queries a window has, up to `most`. Returns the memory that it then needs. */
size_t akin_hopfield_update_size(akin_hopfield_update *update, size_t most);
/* Moves on to the next window, and returns its `count`. */
size_t akin_hopfield_update_advance(akin_hopfield_update *update);
/* Fills `output` with the current window's results. After a success, `done` follows. */
akin_status akin_hopfield_update_run(akin_hopfield_update *update, akin_buffer_ref output,
                                     akin_error *err);
void akin_hopfield_update_destroy(akin_hopfield_update *update);
