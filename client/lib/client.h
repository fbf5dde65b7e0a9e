/* The inside of libakin. Names with two underscores are private to it.
 *
 *   search, read, write, collections, pairs, hopfield, models, run, stream   the public calls
 *   change, question, chain, labels        what goes into requests
 *   hits, records, part, results, columns  what comes of replies
 *   bundle, matrix, pool, buffer           how vectors travel: inline, or in shared memory
 *   cursor, call                           requests in flight, matched with their replies
 *   wire                                   frames on the socket
 *
 * A client outlives its connections. Only akin__enter opens one, at the start of a public call, so
 * a request never mixes the buffer or write numbers of two connections. */
#pragma once

#include "akin.h"
#include "client/lib/memfd.h"
#include "client/lib/wire.h"
#include "protocol/writer.h"

#include <sys/types.h>
#include <sys/un.h>

typedef struct akin__call akin__call;

typedef struct {
    akin__call *first, *last;
} akin__queue;

struct akin_client {
    struct sockaddr_un address;
    pid_t pid; /* The process that the connection belongs to. */
    akin__wire wire;
    uint64_t epoch;       /* Changes when a connection ends, and with it every number it gave. */
    akin_error loss;      /* Why the last one ended. */
    uint64_t frame_bytes; /* The longest request that the daemon takes. */
    bool is_forwarded;    /* The connection has lost a descriptor, so it can share no memory. */

    uint64_t timeout_ms, reconnect_ms;
    bool repeats;
    bool misses_daemon; /* It has lost a connection, and no read has waited in vain since. */

    uint64_t last_id;
    akin_writer request;  /* The one being built. Its memory serves the next one too. */
    akin__queue waiting;  /* Calls that were sent. */
    akin__queue answered; /* Tickets that were answered, but not yet received. */

    akin_buffer *buffers; /* The user's. */
    akin_buffer *idle;    /* The client's own, the most recently used first, */
    size_t lent;          /* and how many more of those are with calls. */
    akin_write *writes;
};

static inline bool akin__buffer_is_attached(const akin_buffer *buffer) {
    return buffer->epoch == buffer->client->epoch;
}
