/* Connects on demand, reconnects after a loss, and notices a fork. */
#pragma once

#include "client/lib/call.h"

/* Starts a public call: leaves the parent's connection after a fork, and connects if need be. */
akin_status akin__enter(akin_client *client, akin_error *err);
/* Like akin__enter, for a write or a chain. Those are never repeated, so this first checks whether
 * the daemon has gone. */
akin_status akin__enter_to_write(akin_client *client, akin_error *err);
/* Leaves the parent's connection after a fork, without opening a new one. */
void akin__notice_fork(akin_client *client);
/* Ends the connection and drops its tickets. After a fork it only closes and unmaps, since the
 * parent still uses the socket and the buffers. */
void akin__abandon(akin_client *client);

/* Returns whether a read that ended in `failure` should be repeated. If the daemon was lost, this
 * waits for it to return. */
bool akin__recover(akin_client *client, const akin_error *failure);

/* Forms the body of a public call that changes nothing: it calls once(client, ..., err), and again
 * if the daemon was lost and has returned. */
#define AKIN__RETURN_REPEATED(once, client, ...)             \
    do {                                                     \
        AKIN__REQUIRE(client);                               \
        akin_error failure_;                                 \
        if (once(client, __VA_ARGS__, &failure_) == AKIN_OK) \
            return AKIN_OK;                                  \
        if (akin__recover(client, &failure_))                \
            return once(client, __VA_ARGS__, err);           \
        return akin__propagate(&failure_, err);              \
    } while (0)
