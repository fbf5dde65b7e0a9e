/* add_model, which stores a fusion model as a collection. */
#include "daemon/query/dense/model_builder.h"
#include "daemon/request/tensors.h"

typedef struct {
    akin_request *request;
    akin_model_builder builder;
} adding;

static void added(akin_step *step, const akin_error *error) {
    adding *self = AKIN_CONTAINER(step, adding, builder.step);
    akin_model_builder_destroy(&self->builder);
    if (error)
        akin_reply_error(self->request, error);
    else
        akin_reply_empty(self->request);
}

static bool has_client_left(const akin_step *step) {
    return akin_client_may_reuse_buffers(AKIN_CONTAINER(step, adding, builder.step)->request);
}

static akin_status add_model(akin_request *request, akin_error *err) {
    adding *self = request->state;
    akin_model_builder *builder = &self->builder;
    self->request = request;
    AKIN_TRY(akin_get_vectors(request, "gate", &builder->gate, err));
    AKIN_TRY(akin_get_vector_list(request, "experts", &builder->experts, err));
    AKIN_TRY(akin_request_reserve(request, AKIN_MODEL_BUILDER_BYTES, err));
    builder->step.done = added;
    builder->step.vectors_may_have_changed = has_client_left;
    akin_status status = akin_model_builder_start(builder, &request->service->catalog,
                                                  request->arguments.model, err);
    if (status != AKIN_OK)
        akin_model_builder_destroy(builder);
    return status;
}

static bool halt(akin_request *request, const akin_error *why) {
    return akin_transaction_cancel(((adding *)request->state)->builder.transaction, why);
}

const akin_handler akin_add_model_handler = {
    .state_bytes = sizeof(adding), .run = add_model, .halt = halt};
