/* All the clients' connections. */
#pragma once

#include "daemon/request/session.h"
#include "daemon/server/access.h"
#include "daemon/server/burst.h"

#include <uv.h>

typedef struct akin_connection akin_connection;

typedef struct {
    uv_loop_t *loop;
    akin_service *service;
    const akin_access *access;

    akin_connection *first; /* Those that are open. */
    akin_io_threads *io_threads;
    akin_burst readable, answered;
    bool corks;
    uv_check_t after_poll;
    double last_reclaimed; /* When an idle client was last closed to make room for a write. */
} akin_connections;

/* The caller has set the first three members, and in the end stops the io threads. `threads` counts
 * the loop's; 0 picks a number that suits the machine. */
akin_status akin_connections_start(akin_connections *all, size_t threads, akin_error *err);
/* Takes over the non-blocking socket. */
void akin_connections_add(akin_connections *all, int socket);

/* The replies that are made between these two calls go out together. */
void akin_connections_cork(akin_connections *all);
void akin_connections_uncork(akin_connections *all);

/* After a change of the limits or of access. */
void akin_connections_review(akin_connections *all);
/* Calls akin_halt_reads, or akin_abandon_requests, for each. */
void akin_connections_fail(akin_connections *all,
                           void (*fail)(akin_session *session, const akin_error *why),
                           const akin_error *why);
/* Reads no more requests. Each connection closes when it has been answered. */
void akin_connections_drain(akin_connections *all);
/* Gives up on what has not been answered, and says so. */
void akin_connections_close(akin_connections *all);
