/* One client's socket, between the loop and its session. */
#pragma once

#include "daemon/ops/session.h"

#include <uv.h>

typedef struct akin_connection akin_connection;

typedef struct {
    uv_loop_t *loop;
    akin_service *service;
    akin_connection *first; /* Those that are open. */
} akin_connections;

/* Takes over the non-blocking socket. */
void akin_connections_add(akin_connections *all, int socket);
/* Reads no more requests. Each connection closes when it has been answered. */
void akin_connections_drain(akin_connections *all);
/* Gives up on what has not been answered, and says so. */
void akin_connections_close(akin_connections *all);
