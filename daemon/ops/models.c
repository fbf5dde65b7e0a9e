/* add_model, which stores a fusion model as a collection. */
#include "daemon/query/dense/model.h"
#include "daemon/request/tensors.h"

static akin_model_builder *builder_of(const akin_step *step) {
    return AKIN_CONTAINER(step, akin_model_builder, step);
}

static void added(akin_step *step, const akin_error *error) {
    akin_model_builder_destroy(builder_of(step));
    akin_reply_outcome(akin_request_of(builder_of(step)), error);
}

static bool has_client_left(const akin_step *step) {
    return akin_client_may_reuse_buffers(akin_request_of(builder_of(step)));
}

static akin_status add_model(akin_request *request, akin_error *err) {
    akin_model_builder *builder = request->state;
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
    return akin_transaction_cancel(((akin_model_builder *)request->state)->transaction, why);
}

const akin_handler akin_add_model_handler = {
    .state_bytes = sizeof(akin_model_builder), .run = add_model, .halt = halt};
