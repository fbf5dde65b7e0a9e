/* Fusion models. The gates do not depend on the input, so they are folded into the experts, and a
 * model is a collection: row j has a field for each expert m, softmax_m(gate[:, j]) expert_m[:, j].
 * Fusing is then the matrix of inputs against those rows. */
#pragma once

#include "daemon/query/dense/matrix_scan.h"
#include "daemon/store/write/transaction.h"

typedef struct {
    char text[AKIN_NAME_BYTES];
} akin_model_name;

/* Checks a model's name, and makes the name of its collection. */
akin_status akin_name_model(const char *name, akin_model_name *out, akin_error *err);
/* Finds a model's collection, which the catalog still owns. */
akin_status akin_model_find(akin_catalog *catalog, const char *name, akin_collection **out,
                            akin_error *err);

/* Checks the inputs and sets up the scan that fuses them, all but its requester. There is an input
 * for each expert, or one input with all their columns side by side. */
akin_status akin_model_scan(akin_snapshot model, const akin_vectors *inputs, akin_matrix_scan *scan,
                            akin_error *err);

/* Builds a model's collection in one write, a piece of the rows at a time and in short steps on the
 * loop. The caller sets `gate`, `experts`, and the step's callbacks other than `produce`. */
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
