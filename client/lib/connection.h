/* Connects on demand, reconnects after a loss, and notices a fork. */
#pragma once

#include "client/lib/call.h"

/* Starts a public call: leaves the parent's connection after a fork, and connects if need be. */
akin_status akin__enter(akin_client *client, akin_error *err);
/* The same for a write or a chain, which is never repeated: it first sees whether the daemon has
 * gone. */
akin_status akin__enter_to_write(akin_client *client, akin_error *err);
/* The first half of that, for calls that have no use for a new connection. */
void akin__notice_fork(akin_client *client);
/* Ends the connection and drops its tickets. After a fork it only closes and unmaps, since the
 * parent still uses the socket and the buffers. */
void akin__abandon(akin_client *client);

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
