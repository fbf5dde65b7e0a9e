#include "daemon/request/fusion.h"

#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/tensors.h"

#include <stdlib.h>

enum { MOST_VALUES = 1 << 20 };

akin_status akin_fusion_new(akin_request *request, akin_fusion **out, akin_error *err) {
    akin_collection *model;
    akin_vectors inputs;
    AKIN_TRY(akin_get_model(request, &model, err));
    AKIN_TRY(akin_get_model_inputs(request, &inputs, err));
    akin_fusion *self = *out = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to fuse vectors");
    self->model = akin_snapshot_take(model);
    AKIN_TRY(akin_model_scan(self->model, &inputs, &self->scan, err));
    self->scan.job.job.requester = &request->requester;
    self->most_rows = akin_min(inputs.rows, MOST_VALUES / self->scan.rows) + 1;
    size_t bytes = self->most_rows * self->scan.rows * sizeof *self->fused;
    AKIN_TRY(akin_request_reserve(request, sizeof *self + bytes, err));
    self->fused = malloc(bytes);
    return self->fused ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for fused vectors");
}

akin_status akin_fusion_bind(akin_fusion *fusion, const akin_request *request,
                             akin_transaction *transaction, akin_step *step, akin_error *err) {
    const akin_collection *target = akin_transaction_target(transaction);
    AKIN_TRY(akin_get_field(request, target, &fusion->field, err));
    fusion->step = step;
    fusion->transaction = transaction;
    fusion->scan.first_number = akin_transaction_rows(transaction);
    step->vectors = (akin_vectors){.count = target->spec.fields.count};
    step->vectors.of[fusion->field] =
        (akin_input){AKIN_F32, 0, fusion->scan.rows, akin_on_host(fusion->fused)};
    return AKIN_OK;
}

static void fused(akin_job *job) {
    akin_fusion *self = AKIN_CONTAINER(job, akin_fusion, scan.job.job);
    const akin_matrix_block *block = &self->scan.block;
    if (job->error.status == AKIN_OK &&
        akin_matrix_scan_absorb(&self->scan, &job->error) == AKIN_OK &&
        block->row + block->rows < self->scan.rows) {
        akin_fusion_produce(self);
        return;
    }
    self->step->vectors.rows = block->queries;
    akin_transaction_supply(self->transaction, &job->error);
}

void akin_fusion_produce(akin_fusion *fusion) {
    akin_matrix_scan *scan = &fusion->scan;
    akin_engine *engine = fusion->model.collection->resources->engine;
    akin_error error;
    size_t values;
    if (akin_matrix_scan_prepare(scan, fusion->most_rows * scan->rows,
                                 akin_engine_memory(engine)->backend, &values, &error) != AKIN_OK) {
        akin_transaction_supply(fusion->transaction, &error);
        return;
    }
    /* A vector may come in pieces. */
    scan->job.scores = akin_on_host(fusion->fused + scan->job.first_slot);
    akin_engine_submit(engine, &scan->job.job, fused);
}

void akin_fusion_free(akin_fusion *fusion) {
    if (!fusion)
        return;
    akin_matrix_scan_destroy(&fusion->scan);
    akin_snapshot_release(&fusion->model);
    free(fusion->fused);
    free(fusion);
}
