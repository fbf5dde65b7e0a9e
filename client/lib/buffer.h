/* Sealed memfds shared with the daemon: the user's akin_buffers, and the pool's. Over a forwarded
 * socket the user's are plain memory, and the pool's are remote: they lie in the daemon alone. */
#pragma once

#include "client/lib/client.h"

/* Makes a buffer and attaches it. It belongs to no list. */
akin_status akin__buffer_open(akin_client *client, size_t bytes, bool is_remote, akin_buffer **out,
                              akin_error *err);
/* Copies bytes in. For a remote buffer this talks to the daemon. */
akin_status akin__buffer_fill(akin_buffer *buffer, size_t offset, const void *data, size_t bytes,
                              akin_error *err);
/* Unmaps it, and detaches it if the present connection knows it. */
void akin__buffer_close(akin_buffer *buffer);
/* Does nothing if the present connection knows the buffer already. A failure may be the discovery
 * that the client is forwarded. */
akin_status akin__buffer_attach(akin_buffer *buffer, akin_error *err);
/* The same, but over a forwarded socket it succeeds and leaves the buffer unattached. */
akin_status akin__buffer_attach_if_local(akin_buffer *buffer, akin_error *err);

/* The user's buffer that holds all of these bytes, or NULL. */
akin_buffer *akin__buffer_around(const akin_client *client, const void *data, size_t bytes);
