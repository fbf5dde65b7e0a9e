/* The buffers that a client keeps for itself, because mapping and pinning cost far more than a
 * copy. Each serves one call at a time, and none outlives its connection: a daemon that we have
 * left, or the parent of a fork, may still be using it. */
#pragma once

#include "client/lib/buffer.h"

/* Lends an attached buffer of at least `bytes`, which over a forwarded socket is remote. With many
 * lent already, waits for one of them. */
akin_status akin__pool_borrow(akin_client *client, size_t bytes, akin_buffer **out,
                              akin_error *err);
/* Like akin__pool_borrow, for a call that can do without: sets *out only if shared memory is
 * available. */
void akin__pool_try_shared(akin_client *client, size_t bytes, akin_buffer **out);

/* Closes the idle buffers that exceed the pool's limits. */
void akin__pool_trim(akin_client *client);
