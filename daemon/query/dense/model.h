/* Fusion models. The gates do not depend on the input, so they are folded into the experts, and a
 * model is a collection: row j has a field for each expert m, softmax_m(gate[:, j]) expert_m[:, j].
 * Fusing is then the matrix of inputs against those rows. */
#pragma once

#include "daemon/query/dense/matrix_scan.h"
#include "daemon/store/catalog.h"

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
