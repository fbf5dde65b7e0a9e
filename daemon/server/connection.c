/* Closing always goes through uv_close, so nothing is freed under a caller. */
#include "daemon/server/connection.h"

#include "daemon/log.h"
#include "daemon/server/inbox.h"
#include "daemon/server/outbox.h"
#include "daemon/server/shared.h"

#include <stdlib.h>
#include <unistd.h>

struct akin_connection {
    akin_session session;
    akin_connections *all;
    akin_connection *next, **link;
    int socket;
    uv_poll_t poll;
    int events;
    bool draining, closing;
    bool owes_farewell; /* So that the client knows that its unread requests had no effect. */
    bool backlog;       /* Frames may have been left in the inbox for want of room. */
    akin_outbox outbox;
    akin_inbox inbox;
};

static const akin_error stopping = {AKIN_UNAVAILABLE, true,
                                    "akind is stopping; repeat the request once it runs again"};

static const akin_error cut_short = {AKIN_UNAVAILABLE, false,
                                     "akind is stopping, and leaves requests unanswered"};

static void on_ready(uv_poll_t *poll, int status, int events);

static akin_connection *connection_of(const akin_session *session) {
    return AKIN_CONTAINER(session, akin_connection, session);
}

static void on_closed(uv_handle_t *handle) {
    akin_connection *self = AKIN_CONTAINER(handle, akin_connection, poll);
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    close(self->socket);
    akin_inbox_destroy(&self->inbox);
    akin_outbox_destroy(&self->outbox);
    akin_session_close(&self->session);
}

static void close_connection(akin_connection *self) {
    if (!self->closing)
        uv_close((uv_handle_t *)&self->poll, on_closed);
    self->closing = true;
}

static bool is_congested(const akin_session *session) {
    return connection_of(session)->outbox.bytes + session->promised_bytes >=
           session->service->limits.reply_bytes;
}

static bool takes_requests(const akin_connection *self) {
    const akin_limits *limits = &self->session.service->limits;
    return !self->draining && !self->closing && !is_congested(&self->session) &&
           self->session.requests < limits->requests &&
           self->session.request_bytes < limits->frame_bytes;
}

/* Asks the loop for what the connection now needs. */
static void settle(akin_session *session) {
    akin_connection *self = connection_of(session);
    if (self->owes_farewell && session->requests == 0) {
        self->owes_farewell = false;
        akin_session_complain(session, &stopping);
    }
    if (self->draining && session->requests == 0 && !self->outbox.first)
        close_connection(self);
    if (self->closing)
        return;
    /* A socket is nearly always writable, so asking for that brings the loop back here. */
    bool reads = takes_requests(self), resumes = session->parked && !is_congested(session);
    bool writes = self->outbox.first || resumes || (reads && self->backlog);
    int events = (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);
    if (events != self->events && uv_poll_start(&self->poll, events, on_ready) != 0)
        close_connection(self);
    self->events = events;
}

static void send_frame(akin_session *session, uint8_t *frame, size_t size) {
    akin_connection *self = connection_of(session);
    if (self->closing) {
        free(frame);
        return;
    }
    /* Behind other frames it waits for on_ready, which also resumes what congestion has parked. */
    bool waits = self->outbox.first != NULL;
    if (!frame || !akin_outbox_add(&self->outbox, frame, size) ||
        (!waits && !akin_outbox_flush(&self->outbox, self->socket)))
        close_connection(self);
    settle(session);
}

static void refuse(akin_connection *self, const akin_error *error) {
    akin_log(AKIN_LOG_WARNING, "closing a connection: %s", error->message);
    self->draining = true;
    akin_session_complain(&self->session, error);
}

static void hand_over_frames(akin_connection *self) {
    self->backlog = true;
    while (self->backlog && takes_requests(self)) {
        akin_frame frame;
        akin_error error;
        if (akin_inbox_next(&self->inbox, self->session.service->limits.frame_bytes, &frame,
                            &error) != AKIN_OK)
            refuse(self, &error);
        else if (frame.body)
            akin_session_receive(&self->session, frame.body, frame.size, frame.descriptor);
        else
            self->backlog = false;
    }
}

/* A client that has only finished sending still gets its answers. */
static void read_more(akin_connection *self) {
    if (akin_inbox_read(&self->inbox, self->socket))
        hand_over_frames(self);
    else if (akin_inbox_is_mid_frame(&self->inbox))
        refuse(self, &(akin_error){AKIN_PROTOCOL, false,
                                   "broken frame: the stream ended before the length in its "
                                   "header was reached"});
    else
        self->draining = true;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    akin_connection *self = AKIN_CONTAINER(poll, akin_connection, poll);
    if (status < 0 || (events & UV_WRITABLE && !akin_outbox_flush(&self->outbox, self->socket))) {
        close_connection(self);
        return;
    }
    akin_session_resume(&self->session);
    if (self->backlog)
        hand_over_frames(self);
    if (events & UV_READABLE && !self->backlog && takes_requests(self))
        read_more(self);
    settle(&self->session);
}

static akin_status map(akin_request *request, int descriptor, void (*ready)(akin_request *request),
                       akin_shared **out, akin_error *err) {
    uv_loop_t *loop = connection_of(request->session)->all->loop;
    return akin_shared_map(loop, request, descriptor, ready, out, err);
}

static void destroy(akin_session *session) {
    free(connection_of(session));
}

static const akin_transport transport = {send_frame, is_congested, map, settle, destroy};

void akin_connections_add(akin_connections *all, int socket) {
    akin_connection *self = calloc(1, sizeof *self);
    if (!self || uv_poll_init(all->loop, &self->poll, socket) != 0) {
        akin_log(AKIN_LOG_WARNING, "no memory for a connection");
        free(self);
        close(socket);
        return;
    }
    self->all = all;
    self->socket = socket;
    self->link = &all->first;
    self->next = all->first;
    if (self->next)
        self->next->link = &self->next;
    all->first = self;
    akin_session_open(&self->session, all->service, &transport);

    if (all->service->sessions > all->service->limits.connections) {
        akin_error error;
        akin_error_set(&error, AKIN_LIMIT,
                       "the daemon has %zu connections already; close some, or raise "
                       "limits.connections",
                       all->service->limits.connections);
        error.retryable = true;
        refuse(self, &error);
    }
    settle(&self->session);
}

void akin_connections_drain(akin_connections *all) {
    for (akin_connection *self = all->first; self; self = self->next) {
        self->owes_farewell = !self->draining;
        self->draining = true;
        settle(&self->session);
    }
}

void akin_connections_close(akin_connections *all) {
    for (akin_connection *self = all->first; self; self = self->next) {
        self->owes_farewell = false;
        if (!self->closing)
            refuse(self, self->session.requests ? &cut_short : &stopping);
        close_connection(self);
    }
}
