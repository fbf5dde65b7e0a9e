/* Sealed memfds shared with the daemon: the user's akin_buffers, and the pool's. */
#pragma once

#include "akin.h"

struct akin_buffer {
    akin_client *client;
    uint8_t *data;
    size_t size;
    int fd;
    uint64_t number, epoch; /* What the daemon calls it, on the connection of that epoch. */
    akin_buffer *next;
};

/* Makes a buffer and attaches it. It belongs to no list. */
akin_status akin__buffer_open(akin_client *client, size_t bytes, akin_buffer **out,
                              akin_error *err);
/* Unmaps it, and detaches it if the present connection knows it. */
void akin__buffer_close(akin_buffer *buffer);
bool akin__buffer_is_attached(const akin_buffer *buffer);
/* Does nothing if the present connection knows the buffer already. */
akin_status akin__buffer_attach(akin_buffer *buffer, akin_error *err);

/* The user's buffer that holds all of these bytes, or NULL. */
akin_buffer *akin__buffer_around(const akin_client *client, const void *data, size_t bytes);
