/* Builds a model's collection, in one write. The gates are folded into the experts, as model.h
 * describes, a piece of the rows at a time and in short steps on the loop. */
#pragma once

#include "daemon/query/dense/model.h"
#include "daemon/store/write/transaction.h"

/* The caller sets `gate`, `experts`, and the step's callbacks other than `produce`. */
typedef struct {
    akin_input gate;      /* [experts][out] */
    akin_vectors experts; /* Each is [its dim][out]. */

    akin_step step;
    akin_transaction *transaction;
    akin_loop_tasks *loop_tasks;
    akin_loop_task loop_task;
    size_t most_rows;    /* In one piece. */
    size_t expert, line; /* The next row of an expert's matrix to fold into the piece. */
    float *folded;
    double *shares; /* [experts][rows of the piece]: the softmax of the gate. */
} akin_model_builder;

enum { AKIN_MODEL_BUILDER_BYTES = 6 << 20 };

/* After a success `step.done` follows. Destroy the builder in the end, or after a failure. */
akin_status akin_model_builder_start(akin_model_builder *builder, akin_catalog *catalog,
                                     const char *name, akin_error *err);
void akin_model_builder_destroy(akin_model_builder *builder);
