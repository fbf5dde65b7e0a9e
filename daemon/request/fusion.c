/* The vector source that applies a fusion model, a piece of the rows at a time. */
#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/tensors.h"
#include "daemon/request/vector_source.h"

#include <stdlib.h>

enum { MOST_VALUES = 1 << 20 };

typedef struct {
    akin_vector_source source;
    akin_request *request;
    akin_snapshot model;
    akin_matrix_scan scan;
    size_t most_values; /* In one piece. */
} fusion;

static void fused(akin_job *job) {
    fusion *self = AKIN_CONTAINER(job, fusion, scan.job.job);
    const akin_matrix_block *block = &self->scan.block;
    if (akin_matrix_scan_absorb(&self->scan)->status == AKIN_OK &&
        block->row + block->rows < self->scan.rows)
        self->source.make(&self->source); /* A long vector takes several jobs. */
    else
        self->source.done(self->request->state, block->queries, &job->error);
}

static void make(akin_vector_source *source) {
    fusion *self = AKIN_CONTAINER(source, fusion, source);
    const akin_service *service = self->request->service;
    akin_matrix_scan *scan = &self->scan;
    akin_error error;
    scan->first_number = source->first_number;
    if (akin_matrix_scan_prepare(scan, self->most_values, service->backend, &error) != AKIN_OK) {
        source->done(self->request->state, 0, &error);
        return;
    }
    scan->job.scores = akin_buffer_at(source->vectors.values, scan->job.first_slot * sizeof(float));
    akin_engine_submit(service->resources.engine, &scan->job.job, fused);
}

static void free_fusion(akin_vector_source *source) {
    fusion *self = AKIN_CONTAINER(source, fusion, source);
    akin_matrix_scan_destroy(&self->scan);
    akin_snapshot_release(&self->model);
    free(source->vectors.values.handle);
    free(self);
}

akin_status akin_fusion_source_new(akin_request *request, akin_vector_source **out,
                                   akin_error *err) {
    akin_collection *model;
    akin_vectors inputs;
    AKIN_TRY(akin_get_model(request, &model, err));
    AKIN_TRY(akin_get_model_inputs(request, &inputs, err));
    fusion *self = malloc(sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to fuse vectors");
    *self =
        (fusion){{.make = make, .free = free_fusion}, request, .model = akin_snapshot_take(model)};
    *out = &self->source;
    AKIN_TRY(akin_model_scan(self->model, &inputs, &self->scan, err));
    self->scan.job.job.requester = &request->requester;
    size_t dim = self->scan.rows;
    self->most_values = (akin_min(inputs.rows, MOST_VALUES / dim) + 1) * dim;
    AKIN_TRY(akin_request_reserve(request, sizeof *self + self->most_values * sizeof(float), err));
    float *values = malloc(self->most_values * sizeof *values);
    self->source.vectors = (akin_input){AKIN_F32, inputs.rows, dim, akin_on_host(values)};
    return values ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for fused vectors");
}
