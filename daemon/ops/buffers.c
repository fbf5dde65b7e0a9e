/* Shared buffers: attach and detach, and for clients that can pass no descriptor, allocate and
 * fill. Pinning and unmapping take milliseconds, so they run off the loop. */
#include "daemon/request/tensors.h"
#include "protocol/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

typedef struct {
    akin_shared shared;
    akin_service *service;
    akin_task task;
    akin_buffer_ref memory; /* Written by the worker, and copied to `shared` on the loop. */
    akin_request *request;  /* The one that attaches it, until that is answered. */
    uint64_t number;
} mapping;

/* A mapping whose file shrinks, or whose huge pages run out, would kill the daemon with SIGBUS.
 * So the seal is checked first, and only then the size. */
static akin_status check_file(int descriptor, const akin_service *service, size_t *size,
                              akin_error *err) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    struct stat file;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(descriptor, &system) != 0 ||
        system.f_type != TMPFS_MAGIC || fstat(descriptor, &file) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "a buffer must be a memfd without huge pages, made with MFD_ALLOW_SEALING "
                         "and sealed with F_SEAL_SHRINK");
    if (file.st_size <= 0)
        return akin_fail(err, AKIN_INVALID, "the buffer is empty; size it with ftruncate first");
    *size = (size_t)file.st_size;
    if (service->shared_bytes + *size > service->limits.buffer_bytes)
        return akin_fail(err, AKIN_LIMIT,
                         "a buffer of %s does not fit: %s of %s is attached; use a smaller one, or "
                         "raise limits.buffer_bytes",
                         akin_text_bytes(*size).text, akin_text_bytes(service->shared_bytes).text,
                         akin_text_bytes(service->limits.buffer_bytes).text);
    return AKIN_OK;
}

static akin_status unmap(akin_task *task, akin_error *err) {
    (void)err;
    mapping *self = AKIN_CONTAINER(task, mapping, task);
    akin_backend_unmap(self->service->backend, self->memory, self->shared.size);
    return AKIN_OK;
}

static void unmapped(akin_task *task) {
    free(AKIN_CONTAINER(task, mapping, task));
}

static void destroy(akin_shared *shared) {
    mapping *self = AKIN_CONTAINER(shared, mapping, shared);
    self->service->shared_bytes -= shared->size;
    akin_workers_submit(self->service->resources.background, NULL, &self->task, unmap, unmapped);
}

static akin_status pin(akin_task *task, akin_error *err) {
    (void)err;
    mapping *self = AKIN_CONTAINER(task, mapping, task);
    if (self->shared.writable)
        self->memory =
            akin_backend_pin(self->service->backend, self->memory.handle, self->shared.size);
    return AKIN_OK;
}

static void pinned(akin_task *task) {
    mapping *self = AKIN_CONTAINER(task, mapping, task);
    self->shared.memory = self->memory;
    akin_writer reply;
    akin_reply_begin(self->request, &reply);
    akin_put_uint(&reply, "buffer", self->number);
    akin_put_uint(&reply, "size", self->shared.size);
    akin_put_bool(&reply, "pinned", self->memory.space == AKIN_SPACE_PINNED);
    akin_reply_end(self->request, &reply);
    akin_shared_release(&self->shared);
}

/* Later requests may use the buffer at once, before it is pinned. */
static akin_status attach(akin_request *request, akin_error *err) {
    akin_service *service = request->service;
    akin_handles *buffers = &request->session->buffers;
    size_t size;
    AKIN_TRY(akin_handles_reserve(buffers, service->limits.buffers, "buffers", err));
    AKIN_TRY(check_file(request->descriptor, service, &size, err));
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, request->descriptor, 0);
    bool writable = data != MAP_FAILED;
    if (!writable && errno != ENOMEM)
        data = mmap(NULL, size, PROT_READ, MAP_SHARED, request->descriptor, 0);
    if (data == MAP_FAILED)
        return akin_fail(err, errno == ENOMEM ? AKIN_EXHAUSTED : AKIN_INVALID,
                         "cannot map the buffer: %m");
    mapping *self = malloc(sizeof *self);
    if (!self) {
        munmap(data, size);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to attach a buffer");
    }
    /* One reference is the session's, and one the worker's. */
    *self = (mapping){{akin_on_host(data), size, writable, 2, destroy},
                      service,
                      .memory = akin_on_host(data),
                      request,
                      akin_handles_add(buffers, &self->shared)};
    service->shared_bytes += size;
    akin_workers_submit(service->resources.background, NULL, &self->task, pin, pinned);
    return AKIN_OK;
}

const akin_handler akin_attach_handler = {.run = attach};

static akin_status detach(akin_request *request, akin_error *err) {
    uint64_t number = request->arguments.buffer;
    akin_shared *shared;
    AKIN_TRY(akin_get_range(request, number, 0, 0, &shared, err));
    akin_handles_remove(&request->session->buffers, number);
    akin_shared_release(shared);
    akin_reply_outcome(request, NULL);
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

const akin_handler akin_allocate_handler = {.run = allocate};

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
    akin_reply_outcome(request, NULL);
    return AKIN_OK;
}

const akin_handler akin_fill_handler = {.run = fill};
