/* libakin turns the calls of akin.h into requests, and replies into results. Names with two
 * underscores are private to it. Each layer includes only those below it:
 *
 *   open, search, scans, read, write, collections,       the public calls
 *     pairs, hopfield, models, run, backup
 *   search_request, change, chain, labels, vectors       what goes into a request
 *   stream, hits, records, results, columns, value       what comes out of a reply
 *   staging, buffer                                      how vectors travel: inline, or shared
 *   connection                                           connecting, and connecting again
 *   call                                                 requests in flight, matched with replies
 *   memfd, client, transport                             the memory, the state and the socket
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
#include "client/lib/transport.h"
#include "protocol/writer.h"

#include <sys/types.h>

typedef struct akin__call akin__call;

typedef struct {
    akin__call *first, *last;
} akin__queue;

/* A memfd whose size is sealed, so that the daemon can map it safely. */
struct akin_buffer {
    akin_client *client;
    uint8_t *data; /* NULL if the buffer is remote. */
    size_t size;
    int fd;
    /* The daemon's number for the buffer, which is valid in that epoch only. */
    uint64_t number, epoch;
    akin_buffer *next;
};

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

/* Makes a buffer that is not yet attached. A remote one gets no memory in this process. */
akin_status akin__buffer_create(akin_client *client, size_t bytes, bool is_remote,
                                akin_buffer **out, akin_error *err);
void akin__buffer_destroy(akin_buffer *buffer);

static inline bool akin__buffer_is_attached(const akin_buffer *buffer) {
    return buffer->epoch == buffer->client->epoch;
}
