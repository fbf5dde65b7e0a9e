/* Fusion models. The gates do not depend on the input, so they are folded into the experts, and a
 * model is a collection: row j has a field for each expert m, softmax_m(gate[:, j]) expert_m[:, j].
 * Fusing is then the matrix of inputs against those rows. */
#pragma once

#include "daemon/query/dense/sweep.h"
#include "daemon/store/catalog.h"

typedef struct {
    char text[AKIN_NAME_BYTES];
} akin_model_name;

/* That of its collection. */
akin_status akin_name_model(const char *name, akin_model_name *out, akin_error *err);
/* Lends a model's collection. */
akin_status akin_model_find(akin_catalog *catalog, const char *name, akin_collection **out,
                            akin_error *err);

/* Sets up all of a sweep of the inputs but its requester, having checked them. There is one for
 * each expert, or one with all side by side. */
akin_status akin_model_sweep(akin_snapshot model, const akin_vectors *inputs, akin_sweep *sweep,
                             akin_error *err);
