/* Attaches buffers to the daemon: those of the user, and those of the pool. A forwarded socket
 * passes no descriptors, so there the user's buffers are plain memory, and the pool's are remote,
 * which means that only the daemon has their memory.
 *
 * The pool is the buffers that a client keeps for itself, because mapping and pinning cost far more
 * than a copy. Each serves one call at a time, and none outlives its connection: a daemon that we
 * have left, or the parent of a fork, may still be using it. */
#pragma once

#include "client/lib/client.h"

/* Copies bytes into the buffer. For a remote buffer this sends requests. */
akin_status akin__buffer_fill(akin_buffer *buffer, size_t offset, const void *data, size_t bytes,
                              akin_error *err);
/* Does nothing if the present connection knows the buffer already. A failure may be the discovery
 * that the client is forwarded. */
akin_status akin__buffer_attach(akin_buffer *buffer, akin_error *err);
/* Like akin__buffer_attach, but over a forwarded socket it succeeds without attaching. */
akin_status akin__buffer_attach_if_local(akin_buffer *buffer, akin_error *err);

akin_buffer *akin__buffer_containing(const akin_client *client, const void *data, size_t bytes);

/* Lends an attached buffer of at least `bytes`, which over a forwarded socket is remote. With many
 * lent already, waits for one of them. */
akin_status akin__pool_borrow(akin_client *client, size_t bytes, akin_buffer **out,
                              akin_error *err);
/* Like akin__pool_borrow, for a call that can do without: sets *out only if shared memory is
 * available. */
void akin__pool_try_shared(akin_client *client, size_t bytes, akin_buffer **out);
void akin__pool_trim(akin_client *client);
