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
    akin_put_bool(&reply, "pinned", self->shared->memory.space == AKIN_SPACE_PINNED);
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

const akin_handler akin_attach_handler = {.state_bytes = sizeof(attachment), .run = attach};

static akin_status detach(akin_request *request, akin_error *err) {
    uint64_t number = request->arguments.buffer;
    akin_shared *shared;
    AKIN_TRY(akin_get_range(request, number, 0, 0, &shared, err));
    akin_handles_remove(&request->session->buffers, number);
    akin_shared_release(shared);
    akin_reply_empty(request);
    return AKIN_OK;
}

const akin_handler akin_detach_handler = {.run = detach};

/* The buffer is a memfd like any client's, so that it is counted, pinned and freed as those are. */
static akin_status allocate(akin_request *request, akin_error *err) {
    int file = request->descriptor = memfd_create("akin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, (off_t)request->arguments.size) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "cannot make a buffer: %m");
    return attach(request, err);
}

const akin_handler akin_allocate_handler = {.state_bytes = sizeof(attachment), .run = allocate};

static akin_status fill(akin_request *request, akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    msgpack_object_bin data = arguments->data->via.bin;
    akin_shared *shared;
    AKIN_TRY(
        akin_get_range(request, arguments->buffer, arguments->offset, data.size, &shared, err));
    if (!shared->writable)
        return akin_fail(err, AKIN_INVALID, "the buffer is not writable");
    if (data.size)
        memcpy(akin_address(akin_buffer_at(shared->memory, arguments->offset)), data.ptr,
               data.size);
    akin_reply_empty(request);
    return AKIN_OK;
}

const akin_handler akin_fill_handler = {.run = fill};
