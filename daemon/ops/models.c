/* add_model, which stores a fusion model as a collection. */
#include "daemon/query/dense/folding.h"
#include "daemon/request/tensors.h"

typedef struct {
    akin_request *request;
    akin_folding folding;
} adding;

static void added(akin_step *step, const akin_error *error) {
    adding *self = AKIN_CONTAINER(step, adding, folding.step);
    akin_folding_destroy(&self->folding);
    if (error)
        akin_reply_error(self->request, error);
    else
        akin_reply_empty(self->request);
}

static bool has_client_left(const akin_step *step) {
    return akin_client_may_reuse_buffers(AKIN_CONTAINER(step, adding, folding.step)->request);
}

static akin_status add_model(akin_request *request, akin_error *err) {
    adding *self = request->state;
    akin_folding *folding = &self->folding;
    self->request = request;
    AKIN_TRY(akin_get_vectors(request, "gate", &folding->gate, err));
    AKIN_TRY(akin_get_vector_list(request, "experts", &folding->experts, err));
    AKIN_TRY(akin_request_reserve(request, AKIN_FOLDING_BYTES, err));
    folding->step.done = added;
    folding->step.doubts_vectors = has_client_left;
    akin_status status =
        akin_folding_start(folding, &request->service->catalog, request->arguments.model, err);
    if (status != AKIN_OK)
        akin_folding_destroy(folding);
    return status;
}

static bool halt(akin_request *request, const akin_error *why) {
    return akin_transaction_halt(((adding *)request->state)->folding.transaction, why);
}

const akin_handler akin_add_model_handler = {
    .state_bytes = sizeof(adding), .run = add_model, .halt = halt};
