/* Operations on all the clients' connections at once. */
#pragma once

#include "daemon/server/connection.h"

/* The caller has set the first three members, and in the end stops the I/O threads. `threads`
 * includes the loop's; 0 picks a number that suits the machine. */
akin_status akin_connections_start(akin_connections *all, size_t threads, akin_error *err);
/* Takes over the non-blocking socket. */
void akin_connections_add(akin_connections *all, int socket);

void akin_connections_apply_settings(akin_connections *all);
/* Calls `fail`, which is akin_halt_reads or akin_abandon_requests, for each session. */
void akin_connections_fail(akin_connections *all,
                           void (*fail)(akin_session *session, const akin_error *why),
                           const akin_error *why);
/* Reads no more requests. Each connection closes when it has been answered. */
void akin_connections_drain(akin_connections *all);
/* Closes every connection, and tells its client if requests stay unanswered. */
void akin_connections_close(akin_connections *all);

/* Closes clients that leave a frame unfinished or replies unread. Call it when request memory is
 * low. */
void akin_close_stalled(akin_connections *all);

/* The `close_idle_client` of store/memory_waiters.h, whose context is all the connections. */
bool akin_close_idle_holder(void *connections, double since);
