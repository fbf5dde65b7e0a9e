/* libakin turns the calls of akin.h into requests, and replies into results. Names with two
 * underscores are private to it. Each layer includes only those below it:
 *
 *   open, search, read, write, collections, pairs,       the public calls
 *     hopfield, models, run, stream
 *   search_request, change, chain, labels, vectors       what goes into a request
 *   hits, records, part, results, columns, value         what comes out of a reply
 *   staging, pool, buffer                                how vectors travel: inline, or shared
 *   cursor, connection                                   streamed answers; connecting again
 *   call                                                 requests in flight, matched with replies
 *   client, transport, memfd                             the state, the socket and the memory
 *
 * An akin_client holds all state, and belongs to one thread at a time. An akin__call is a request
 * in flight. The library may call protocol/ and client/json/, and nothing of the daemon's.
 *
 * A client outlives its connections. Only akin__enter opens one, at the start of a public call, so
 * a request never mixes the buffer or write numbers of two connections.
 *
 * There is no thread that reads replies: whichever call waits reads the socket, and delivers what
 * it finds. A thread would not survive a fork, and would add a wake-up to every search. */
#pragma once

#include "akin.h"
#include "client/lib/memfd.h"
#include "client/lib/transport.h"
#include "protocol/writer.h"

#include <sys/types.h>
#include <sys/un.h>

typedef struct akin__call akin__call;

typedef struct {
    akin__call *first, *last;
} akin__queue;

struct akin_client {
    struct sockaddr_un address;
    pid_t pid; /* The process that owns the connection. */
    akin__transport transport;
    /* Grows when a connection ends, which voids its buffer and write numbers. */
    uint64_t epoch;
    akin_error loss;      /* Why the last connection ended. */
    uint64_t frame_bytes; /* The longest request that the daemon takes. */
    bool is_forwarded;    /* The connection has lost a descriptor, so it can share no memory. */

    uint64_t timeout_ms, reconnect_ms;
    bool repeats;
    /* A connection was lost, and no read has waited for the daemon in vain since. */
    bool lost_daemon;

    uint64_t last_id;
    akin_writer request;  /* The request being built. Its memory is reused for the next. */
    akin_error flaw;      /* The first argument that could not go into that request. */
    akin__queue waiting;  /* Calls that were sent, and have not ended. */
    akin__queue answered; /* Tickets that were answered, but not yet received. */

    akin_buffer *buffers; /* The buffers that the user has made. */
    akin_buffer *idle;    /* The pool's idle buffers, the most recently used first. */
    size_t lent;          /* How many of the pool's buffers are with calls. */
    akin_write *writes;
};

static inline bool akin__buffer_is_attached(const akin_buffer *buffer) {
    return buffer->epoch == buffer->client->epoch;
}
