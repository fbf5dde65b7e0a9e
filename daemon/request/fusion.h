/* Makes a write's vectors with a fusion model, so that they need not go to the client and back. */
#pragma once

#include "daemon/query/dense/matrix_scan.h"
#include "daemon/request/request.h"

typedef struct {
    akin_snapshot model;
    akin_matrix_scan scan;
    float *fused;
    size_t most_rows, field;
    akin_step *step;
    akin_transaction *transaction;
} akin_fusion;

/* Reads "model" and "inputs". Free it after a failure too. */
akin_status akin_fusion_new(akin_request *request, akin_fusion **out, akin_error *err);
/* Reads "field", and gives the step the shape of its vectors. */
akin_status akin_fusion_bind(akin_fusion *fusion, const akin_request *request,
                             akin_transaction *transaction, akin_step *step, akin_error *err);
/* Makes the next vectors. That step's `produce` calls it. */
void akin_fusion_produce(akin_fusion *fusion);
/* Accepts NULL. */
void akin_fusion_free(akin_fusion *fusion);
