/* One client's socket, between the loop and its session. */
#pragma once

#include "daemon/request/session.h"
#include "daemon/server/access.h"
#include "daemon/server/inbox.h"
#include "daemon/server/outbox.h"
#include "daemon/util/pool.h"

#include <uv.h>

typedef struct akin_connection akin_connection;

/* A burst makes one system call on each of many sockets. Those calls are half of what a small
 * request costs, so I/O threads make them while the loop goes on with other members. Until a
 * member's call is over, the loop leaves alone what that call changes. */
typedef struct {
    size_t count;
    akin_connection *members[1024];
} akin_burst;

/* What all connections share. connections.h has the functions that go through them. */
typedef struct {
    uv_loop_t *loop;
    akin_service *service;
    const akin_access *access;

    LIST_HEAD(, akin_connection) open;
    akin_pool *io_threads;
    akin_burst readable, answered;
    bool corks; /* Replies join `answered`, to be sent in one burst. */
    uv_check_t after_poll;
    double last_reclaimed; /* When an idle client was last closed to make room for a write. */
} akin_connections;

struct akin_connection {
    akin_session session;
    akin_connections *all;
    LIST_ENTRY(akin_connection) link;
    int socket;
    struct ucred peer;
    uv_poll_t poll;
    int events;
    bool draining, closing;
    /* The daemon is stopping, and has yet to tell the client that its unread requests had no
     * effect. */
    bool owes_stop_notice;
    bool is_listed, corked; /* Whether it is in the burst of reads, and in that of replies. */
    bool has_later_reply;   /* One came while it was corked, perhaps too late for the burst. */
    bool wants_read, read_succeeded, flush_succeeded;
    atomic_bool has_read; /* Its call in the burst of reads is over. */
    /* A frame that waits until the connection may take another request. Reading one frame ahead
     * lets a cancel get through. */
    akin_frame next_frame;
    size_t memory; /* The bytes of frames and replies that are counted for the session. */
    uint64_t frame_began, last_sent; /* In milliseconds of the loop's clock. */
    double frame_last_grew;          /* In seconds of akin_now. */
    akin_outbox outbox;
    akin_inbox inbox;
};

/* Takes over the non-blocking socket. Returns NULL if there is no memory. */
akin_connection *akin_connection_open(akin_connections *all, int socket);
void akin_connection_update(akin_connection *self);
/* Sends the error, reads no more, and closes once every request is answered. */
void akin_connection_refuse(akin_connection *self, const akin_error *error);
void akin_connection_close(akin_connection *self);

/* Runs the burst of reads. */
void akin_connection_read_all(uv_check_t *after_poll);
/* The replies that are made between these two calls form a burst. */
void akin_connection_cork_all(akin_connections *all);
void akin_connection_send_all(akin_connections *all);

extern const akin_error akin_stopping;
