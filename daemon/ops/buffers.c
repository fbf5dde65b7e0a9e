/* attach and detach. */
#include "daemon/ops/tensors.h"

typedef struct {
    uint64_t number;
    akin_shared *shared; /* The transport holds it until attached() has returned. */
} attachment;

static void attached(akin_request *request) {
    const attachment *self = request->state;
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_uint(&reply, "buffer", self->number);
    akin_put_uint(&reply, "size", self->shared->size);
    akin_put_bool(&reply, "pinned", self->shared->pinned);
    akin_reply_end(request, &reply);
}

static akin_status attach(akin_request *request, akin_error *err) {
    attachment *self = request->state;
    akin_session *session = request->session;
    AKIN_TRY(
        akin_handles_reserve(&session->buffers, request->service->limits.buffers, "buffers", err));
    AKIN_TRY(session->transport->map(request, request->descriptor, attached, &self->shared, err));
    self->number = akin_handles_add(&session->buffers, self->shared);
    return AKIN_OK;
}

const akin_op akin_op_attach = {.name = "attach",
                                .keys = (const akin_key[]){{0}},
                                .state_bytes = sizeof(attachment),
                                .takes_descriptor = true,
                                .run = attach};

static akin_status detach(akin_request *request, akin_error *err) {
    uint64_t number = 0;
    akin_shared *shared;
    AKIN_TRY(akin_get_uint(request->body, "buffer", 0, UINT64_MAX, &number, err));
    AKIN_TRY(akin_get_range(request, number, 0, 0, &shared, err));
    akin_handles_remove(&request->session->buffers, number);
    akin_shared_release(shared);
    akin_reply_empty(request);
    return AKIN_OK;
}

const akin_op akin_op_detach = {
    .name = "detach", .keys = (const akin_key[]){{"buffer", true}, {0}}, .run = detach};
