/* The write that adds a model. */
#pragma once

#include "daemon/query/dense/model.h"
#include "daemon/store/write/transaction.h"

/* The caller sets the first two, and the step's callbacks but `produce`. */
typedef struct {
    akin_input gate;      /* [experts][out] */
    akin_vectors experts; /* Each [its dim][out] */

    akin_step step;
    akin_transaction *transaction;
    akin_loop_tasks *loop_tasks;
    akin_loop_task loop_task;
    size_t most_rows, expert, line; /* The piece that is being folded, and how far it has come. */
    float *folded;
    double *shares;
} akin_folding;

enum { AKIN_FOLDING_BYTES = 6 << 20 };

/* After a success `step.done` follows. Destroy it in the end, or after a failure. */
akin_status akin_folding_start(akin_folding *folding, akin_catalog *catalog, const char *name,
                               akin_error *err);
void akin_folding_destroy(akin_folding *folding);
