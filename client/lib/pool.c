#include "client/lib/pool.h"

#include "client/lib/call.h"
#include "protocol/common.h"

#define LEAST_BUFFER_BYTES (256 * AKIN_KIB)
#define MOST_IDLE_BYTES (128 * AKIN_MIB)

/* This limit counts lent and idle buffers together. The rest of the daemon's allowance is left to
 * the user. */
enum { MOST_BUFFERS = 16 };

/* Sizes are powers of two, so that growing requests attach few buffers. */
static size_t size_for(size_t bytes) {
    if (bytes > MOST_IDLE_BYTES)
        return bytes;
    size_t size = LEAST_BUFFER_BYTES;
    while (size < bytes)
        size *= 2;
    return size;
}

static akin_buffer *take_best_fit(akin_client *client, size_t bytes) {
    akin_buffer **best = NULL;
    for (akin_buffer **link = &client->idle; *link; link = &(*link)->next)
        if ((*link)->size >= bytes && (!best || (*link)->size < (*best)->size))
            best = link;
    if (!best)
        return NULL;
    akin_buffer *buffer = *best;
    *best = buffer->next;
    return buffer;
}

static akin_status lend(akin_client *client, size_t bytes, akin_buffer **out, akin_error *err) {
    while (client->lent >= MOST_BUFFERS)
        akin__receive(client, true);
    akin_buffer *buffer = take_best_fit(client, bytes);
    if (!buffer) {
        akin__keep_idle(client, MOST_BUFFERS - client->lent - 1, MOST_IDLE_BYTES);
        AKIN_TRY(akin__buffer_open(client, size_for(bytes), client->is_forwarded, &buffer, err));
    }
    client->lent++;
    *out = buffer;
    return AKIN_OK;
}

void akin__pool_try_shared(akin_client *client, size_t bytes, akin_buffer **out) {
    if (!client->is_forwarded)
        lend(client, bytes, out, NULL);
}

akin_status akin__pool_borrow(akin_client *client, size_t bytes, akin_buffer **out,
                              akin_error *err) {
    bool was_forwarded = client->is_forwarded;
    akin_status status = lend(client, bytes, out, err);
    return client->is_forwarded && !was_forwarded ? lend(client, bytes, out, err) : status;
}

void akin__pool_trim(akin_client *client) {
    akin__keep_idle(client, MOST_BUFFERS, MOST_IDLE_BYTES);
}
