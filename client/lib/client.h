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
#include "client/lib/call.h"
#include "client/lib/wire.h"

#include <sys/types.h>
#include <sys/un.h>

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

/* Starts a public call: leaves the parent's connection after a fork, and connects if need be. */
akin_status akin__enter(akin_client *client, akin_error *err);
/* The same for a write or a chain, which is never repeated: it first sees whether the daemon has
 * gone. */
akin_status akin__enter_to_write(akin_client *client, akin_error *err);
/* The first half of that, for calls that have no use for a new connection. */
void akin__notice_fork(akin_client *client);
/* Ends the connection, and fails every call that waits on it with `why`. */
void akin__disconnect(akin_client *client, const akin_error *why);

/* After a read has failed so: whether to repeat it. If the daemon was lost,
 * this waits for it to return. */
bool akin__recover(akin_client *client, const akin_error *failure);

/* The body of a public call that changes nothing, around once(client, ..., err). */
#define AKIN__RETURN_REPEATED(once, client, ...)             \
    do {                                                     \
        AKIN__REQUIRE(client);                               \
        akin_error failure_;                                 \
        if (once(client, __VA_ARGS__, &failure_) == AKIN_OK) \
            return AKIN_OK;                                  \
        if (akin__recover(client, &failure_))                \
            return once(client, __VA_ARGS__, err);           \
        return akin__pass_on(&failure_, err);                \
    } while (0)
