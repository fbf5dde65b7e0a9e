/* The memory behind a buffer. Nothing here talks to the daemon. */
#include "client/lib/client.h"
#include "protocol/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool map_memory(akin_buffer *buffer) {
    buffer->fd = memfd_create("akin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (buffer->fd < 0 || ftruncate(buffer->fd, (off_t)buffer->size) != 0 ||
        fcntl(buffer->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return false;
    void *data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, 0);
    buffer->data = data == MAP_FAILED ? NULL : data;
    return buffer->data != NULL;
}

akin_status akin__buffer_create(akin_client *client, size_t bytes, bool is_remote,
                                akin_buffer **out, akin_error *err) {
    akin_buffer *buffer = *out = malloc(sizeof *buffer);
    if (!buffer)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a buffer");
    *buffer = (akin_buffer){.client = client, .size = bytes, .fd = -1};
    if (is_remote || map_memory(buffer))
        return AKIN_OK;
    akin_error_set(err, AKIN_EXHAUSTED, "cannot make a shared buffer of %s: %s",
                   akin_text_bytes(bytes).text, strerror(errno));
    akin__buffer_destroy(buffer);
    return AKIN_EXHAUSTED;
}

void akin__buffer_destroy(akin_buffer *buffer) {
    if (buffer->data)
        munmap(buffer->data, buffer->size);
    if (buffer->fd >= 0)
        close(buffer->fd);
    free(buffer);
}
