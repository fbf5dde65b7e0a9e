/* Attaches buffers to the daemon: those of the user, and those of the pool. A forwarded socket
 * passes no descriptors, so there the user's buffers are plain memory, and the pool's are remote,
 * which means that only the daemon has their memory. */
#pragma once

#include "client/lib/client.h"

/* Makes a buffer and attaches it, but adds it to no list. */
akin_status akin__buffer_open(akin_client *client, size_t bytes, bool is_remote, akin_buffer **out,
                              akin_error *err);
/* Copies bytes into the buffer. For a remote buffer this sends requests. */
akin_status akin__buffer_fill(akin_buffer *buffer, size_t offset, const void *data, size_t bytes,
                              akin_error *err);
/* Closes the pool's idle buffers, but for the most recently used that fit these limits. */
void akin__keep_idle(akin_client *client, size_t count, size_t bytes);
/* Does nothing if the present connection knows the buffer already. A failure may be the discovery
 * that the client is forwarded. */
akin_status akin__buffer_attach(akin_buffer *buffer, akin_error *err);
/* Like akin__buffer_attach, but over a forwarded socket it succeeds without attaching. */
akin_status akin__buffer_attach_if_local(akin_buffer *buffer, akin_error *err);

/* Returns the user's buffer that holds all of these bytes, or NULL. */
akin_buffer *akin__buffer_containing(const akin_client *client, const void *data, size_t bytes);
