/* Shared buffers: attach and detach, and for clients that can pass no descriptor, allocate and
 * fill. */
#include "daemon/request/tensors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* The buffer is a memfd like any client's, so that it is counted, pinned and freed as those are. */
static akin_status allocate(akin_request *request, akin_error *err) {
    uint64_t size = 0;
    AKIN_TRY(akin_get_uint(request->body, "size", 1, INT64_MAX, &size, err));
    int file = request->descriptor = memfd_create("akin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, (off_t)size) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "cannot make a buffer: %m");
    return attach(request, err);
}

const akin_op akin_op_allocate = {.name = "allocate",
                                  .keys = (const akin_key[]){{"size", true}, {0}},
                                  .state_bytes = sizeof(attachment),
                                  .run = allocate};

static akin_status fill(akin_request *request, akin_error *err) {
    uint64_t number = 0, offset = 0;
    akin_shared *shared;
    const msgpack_object *data = akin_find(request->body, "data");
    AKIN_TRY(akin_get_uint(request->body, "buffer", 0, UINT64_MAX, &number, err));
    AKIN_TRY(akin_get_uint(request->body, "offset", 0, UINT64_MAX, &offset, err));
    if (data->type != MSGPACK_OBJECT_BIN || data->via.bin.size > AKIN_MAX_FILL_BYTES)
        return akin_fail(err, AKIN_INVALID, "\"data\" must be msgpack bin, of up to %d bytes",
                         AKIN_MAX_FILL_BYTES);
    AKIN_TRY(akin_get_range(request, number, offset, data->via.bin.size, &shared, err));
    if (!shared->writable)
        return akin_fail(err, AKIN_INVALID, "the buffer is not writable");
    if (data->via.bin.size)
        memcpy(shared->data + offset, data->via.bin.ptr, data->via.bin.size);
    akin_reply_empty(request);
    return AKIN_OK;
}

const akin_op akin_op_fill = {
    .name = "fill",
    .keys = (const akin_key[]){{"buffer", true}, {"offset", false}, {"data", true}, {0}},
    .run = fill};
