#include "daemon/server/shared.h"

#include "protocol/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

typedef struct {
    akin_shared shared;
    akin_service *service;
    uv_loop_t *loop;
    uv_work_t work;
    akin_buffer_ref memory; /* Written by the worker, and copied to `shared` on the loop. */
    akin_request *request;
    void (*ready)(akin_request *request);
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

static void unmap(uv_work_t *work) {
    mapping *self = AKIN_CONTAINER(work, mapping, work);
    akin_backend_unmap(self->service->backend, self->memory, self->shared.size);
}

static void unmapped(uv_work_t *work, int status) {
    (void)status;
    free(AKIN_CONTAINER(work, mapping, work));
}

static void destroy(akin_shared *shared) {
    mapping *self = AKIN_CONTAINER(shared, mapping, shared);
    self->service->shared_bytes -= shared->size;
    uv_queue_work(self->loop, &self->work, unmap, unmapped);
}

static void pin(uv_work_t *work) {
    mapping *self = AKIN_CONTAINER(work, mapping, work);
    if (self->shared.writable)
        self->memory =
            akin_backend_pin(self->service->backend, self->memory.handle, self->shared.size);
}

static void pinned(uv_work_t *work, int status) {
    (void)status;
    mapping *self = AKIN_CONTAINER(work, mapping, work);
    self->shared.memory = self->memory;
    self->ready(self->request);
    akin_shared_release(&self->shared);
}

akin_status akin_shared_map(uv_loop_t *loop, akin_request *request, int descriptor,
                            void (*ready)(akin_request *request), akin_shared **out,
                            akin_error *err) {
    size_t size;
    AKIN_TRY(check_file(descriptor, request->service, &size, err));
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    bool writable = data != MAP_FAILED;
    if (!writable && errno != ENOMEM)
        data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return akin_fail(err, errno == ENOMEM ? AKIN_EXHAUSTED : AKIN_INVALID,
                         "cannot map the buffer: %m");
    mapping *self = malloc(sizeof *self);
    if (!self) {
        munmap(data, size);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to attach a buffer");
    }
    /* One reference is the caller's, and one the worker's. */
    *self = (mapping){.shared = {akin_on_host(data), size, writable, 2, destroy},
                      .memory = akin_on_host(data),
                      .service = request->service,
                      .loop = loop,
                      .request = request,
                      .ready = ready};
    request->service->shared_bytes += size;
    uv_queue_work(loop, &self->work, pin, pinned);
    *out = &self->shared;
    return AKIN_OK;
}
