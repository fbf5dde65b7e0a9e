/* Takes a window of queries through their Hopfield steps, each at the least precision that will do.
 *
 * A step is first tried on tensor cores, or for a few queries in float32. If many results of the
 * high halves are too uncertain it is repeated with both, and any that are left are repeated in
 * float64. */
#pragma once

#include "daemon/engine/dense/hopfield.h"
#include "daemon/store/collection.h"

typedef struct akin_recall {
    /* The caller sets these, and the job's requester, table, patterns, field and beta. */
    akin_collection *collection;
    akin_input queries; /* All of them. */
    size_t most_steps;
    double tolerance; /* If not 0, a window stops once no query moves by more. */
    bool in_float64;
    void (*done)(struct akin_recall *recall, const akin_error *error);

    /* Of the window. */
    size_t first, count, steps;
    bool settled;
    akin_input before; /* The queries of its last step. */
    akin_hopfield_outcome *outcomes;

    size_t width, next;
    akin_precision precision;
    bool mending;
    akin_output output, after;
    float *states; /* Two windows, if there are several steps. */
    akin_pair_sample sample;
    akin_likeness likeness;
    akin_hopfield_job job;
} akin_recall;

/* Chooses how many queries a window has, up to `most`. Returns the memory that it then needs. */
size_t akin_recall_size(akin_recall *recall, size_t most);
/* Moves on to the next window, and returns its `count`. */
size_t akin_recall_advance(akin_recall *recall);
/* Fills `output` for that window. After a success, `done` follows. */
akin_status akin_recall_run(akin_recall *recall, akin_output output, akin_error *err);
void akin_recall_destroy(akin_recall *recall);
