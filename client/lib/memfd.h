/* The memory behind a buffer: a memfd whose size is sealed, so that the daemon can map it safely.
 * Nothing here talks to the daemon. */
#pragma once

#include "akin.h"

struct akin_buffer {
    akin_client *client;
    uint8_t *data; /* NULL if the buffer is remote. */
    size_t size;
    int fd;
    /* The daemon's number for the buffer, which is valid in that epoch only. */
    uint64_t number, epoch;
    akin_buffer *next;
};

/* Makes a buffer that is not yet attached. A remote one gets no memory in this process. */
akin_status akin__buffer_create(akin_client *client, size_t bytes, bool is_remote,
                                akin_buffer **out, akin_error *err);
void akin__buffer_destroy(akin_buffer *buffer);
