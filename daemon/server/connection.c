/* Closing always goes through uv_close, so nothing is freed under a caller. */
#include "daemon/server/connection.h"

#include "daemon/request/halt.h"
#include "daemon/request/intake.h"
#include "daemon/util/log.h"
#include "daemon/util/prefetch.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

const akin_error akin_stopping = {AKIN_UNAVAILABLE, true,
                                  "akind is stopping; repeat the request once it runs again"};

enum {
    LEAST_TO_SHARE = 8,   /* A smaller burst is not worth waking the I/O threads. */
    REPLIES_AT_A_TIME = 4 /* So many are handed to them together. */
};

static void on_ready(uv_poll_t *poll, int status, int events);

static akin_connection *connection_of(const akin_session *session) {
    return AKIN_CONTAINER(session, akin_connection, session);
}

static void on_closed(uv_handle_t *handle) {
    akin_connection *self = AKIN_CONTAINER(handle, akin_connection, poll);
    LIST_REMOVE(self, link);
    close(self->socket);
    free(self->next_frame.body);
    if (self->next_frame.body && self->next_frame.descriptor >= 0)
        close(self->next_frame.descriptor);
    akin_account_release(&self->session.memory, self->memory);
    self->memory = 0;
    akin_inbox_destroy(&self->inbox);
    akin_outbox_destroy(&self->outbox);
    akin_session_close(&self->session);
}

void akin_connection_close(akin_connection *self) {
    if (!self->closing)
        uv_close((uv_handle_t *)&self->poll, on_closed);
    self->closing = true;
}

static bool is_congested(const akin_session *session) {
    const akin_service *service = session->service;
    size_t unread = connection_of(session)->outbox.bytes;
    return unread + session->promised_bytes >= service->limits.reply_bytes ||
           (unread >= AKIN_CONNECTION_MINIMUM && akin_account_is_low(&service->request_memory));
}

static void count_memory(akin_connection *self) {
    size_t unread = self->outbox.bytes - akin_min(self->outbox.bytes, self->session.reserved_reply);
    size_t memory = akin_inbox_bytes(&self->inbox) + self->next_frame.size + unread;
    if (memory > self->memory)
        akin_account_add(&self->session.memory, memory - self->memory);
    else
        akin_account_release(&self->session.memory, self->memory - memory);
    self->memory = memory;
}

static bool is_reading(const akin_connection *self) {
    return !self->next_frame.body && !self->draining && !self->closing;
}

static bool takes_requests(const akin_connection *self) {
    const akin_limits *limits = &self->session.service->limits;
    /* A request that must queue takes memory before it can be refused. */
    if (self->session.queue.first && akin_account_is_low(&self->session.service->request_memory))
        return false;
    return !self->draining && !self->closing && !is_congested(&self->session) &&
           self->session.requests < limits->requests &&
           self->session.request_bytes < limits->frame_bytes;
}

void akin_connection_update(akin_connection *self) {
    akin_session *session = &self->session;
    if (self->corked || self->is_listed) /* The burst ends with an update. */
        return;
    if (self->owes_stop_notice && session->requests == 0) {
        self->owes_stop_notice = false;
        akin_session_send_error(session, &akin_stopping);
    }
    if (self->draining && session->requests == 0 && !self->outbox.first)
        akin_connection_close(self);
    if (self->closing)
        return;
    count_memory(self);
    /* A socket is nearly always writable, so asking for that brings the loop back here. */
    bool waits = self->next_frame.body != NULL, reads = is_reading(self);
    bool resumes = (session->parked && !is_congested(session)) || (waits && takes_requests(self));
    int events = self->outbox.first || resumes ? UV_WRITABLE : 0;
    /* libuv reports a hang-up only while some event is watched for. */
    events |= reads ? UV_READABLE : UV_PRIORITIZED;
    if (events != self->events && uv_poll_start(&self->poll, events, on_ready) != 0)
        akin_connection_close(self);
    self->events = events;
}

static void update(akin_session *session) {
    akin_connection_update(connection_of(session));
}

/* Returns false if the burst is full. */
static bool join_burst(akin_burst *burst, akin_connection *self) {
    if (burst->count == AKIN_COUNT(burst->members))
        return false;
    burst->members[burst->count++] = self;
    return true;
}

/* Prefetches what the I/O threads have written for later connections of a burst: the struct of the
 * one after next, and the blocks that the next one points to. */
static void prefetch_ahead(akin_connection *const *members, size_t left) {
    enum {
        FROM = offsetof(akin_connection, is_listed),
        TO = offsetof(akin_connection, inbox.chunk)
    };
    if (left > 2)
        akin_prefetch((const char *)members[2] + FROM, TO - FROM + AKIN_HEADER_BYTES);
    if (left > 1) {
        akin_inbox_prefetch_repeat(&members[1]->inbox);
        akin_prefetch(members[1]->outbox.first, AKIN_CACHE_LINE);
    }
}

static void flush(const void *members, size_t index) {
    akin_connection *self = ((akin_connection *const *)members)[index];
    self->flush_succeeded = akin_outbox_send(&self->outbox, self->socket);
}

static void end_flush(akin_connection *self) {
    akin_outbox_free_sent(&self->outbox);
    self->last_sent = uv_now(self->all->loop);
    if (!self->flush_succeeded)
        akin_connection_close(self);
}

static void flush_now(akin_connection *self) {
    flush(&self, 0);
    end_flush(self);
}

void akin_connection_cork_all(akin_connections *all) {
    all->corks = true;
    akin_pool_begin(all->io_threads, flush, all->answered.members);
}

/* Returns false if the burst is full. */
static bool cork(akin_connection *self) {
    akin_burst *burst = &self->all->answered;
    self->corked = join_burst(burst, self);
    if (self->corked && burst->count >= LEAST_TO_SHARE && burst->count % REPLIES_AT_A_TIME == 0)
        akin_pool_offer(self->all->io_threads, burst->count);
    return self->corked;
}

/* Makes the burst's remaining calls, and leaves in it those who have later replies. */
static void finish_sending(akin_connections *all) {
    akin_burst *burst = &all->answered;
    size_t count = burst->count;
    if (count >= LEAST_TO_SHARE) {
        akin_pool_offer(all->io_threads, count);
        akin_pool_finish(all->io_threads);
    } else {
        for (size_t i = 0; i < count; i++)
            flush(burst->members, i);
    }
    burst->count = 0;
    for (size_t i = 0; i < count; i++) {
        akin_connection *self = burst->members[i];
        prefetch_ahead(burst->members + i, count - i);
        end_flush(self);
        self->corked = self->has_later_reply && self->outbox.first && !self->closing &&
                       count >= LEAST_TO_SHARE && join_burst(burst, self);
        self->has_later_reply = false;
        akin_connection_update(self);
    }
}

void akin_connection_send_all(akin_connections *all) {
    all->corks = false;
    finish_sending(all);
    while (all->answered.count) {
        akin_pool_begin(all->io_threads, flush, all->answered.members);
        finish_sending(all);
    }
}

static void send_frame(akin_session *session, uint8_t *frame, size_t size) {
    akin_connection *self = connection_of(session);
    if (self->closing) {
        free(frame);
        return;
    }
    /* A frame behind others waits for on_ready, which also resumes the requests that congestion has
     * parked. */
    bool waits = self->outbox.first != NULL;
    if (!frame || !akin_outbox_add(&self->outbox, frame, size)) {
        akin_connection_close(self);
    } else if (waits) {
        self->has_later_reply = self->corked;
        akin_connection_update(self);
    } else if (!self->all->corks || !cork(self)) {
        flush_now(self);
        akin_connection_update(self);
    }
}

void akin_connection_refuse(akin_connection *self, const akin_error *error) {
    akin_event event = {"connection_closed", .error = error->status, .peer = &self->peer};
    akin_log_event(AKIN_LOG_WARNING, event, "closing a connection of process %d: %s",
                   (int)self->peer.pid, error->message);
    self->draining = true;
    akin_session_send_error(&self->session, error);
}

static void hand_over_frames(akin_connection *self) {
    akin_session *session = &self->session;
    akin_frame *next = &self->next_frame;
    while (!self->draining && !self->closing) {
        akin_error error;
        if (!next->body && akin_inbox_next(&self->inbox, session->service->limits.frame_bytes, next,
                                           &error) != AKIN_OK)
            akin_connection_refuse(self, &error);
        if (!next->body ||
            (!takes_requests(self) && !akin_session_is_urgent(session, next->body, next->size)))
            return;
        akin_frame frame = *next;
        *next = (akin_frame){0};
        self->frame_began = uv_now(self->all->loop);
        count_memory(self);
        akin_intake_receive(session, frame.body, frame.size, frame.descriptor);
    }
}

/* Refuses a large frame that is still arriving, if there is no memory for it. A small frame is read
 * to its end, and then admitted or refused as a request. */
static void check_unfinished_frame(akin_connection *self) {
    akin_error error;
    count_memory(self);
    if (akin_inbox_bytes(&self->inbox) <= AKIN_CONNECTION_MINIMUM ||
        akin_account_check(&self->session.memory, 0, self->inbox.header.length, &error) == AKIN_OK)
        return;
    akin_intake_refuse(&self->session, self->inbox.body, self->inbox.filled, &error);
    akin_inbox_drop_body(&self->inbox);
}

/* A read goes on for as long as the client keeps the socket filled, unless it is bounded. */
#define BYTES_READ_IN_A_TURN (512 * AKIN_KIB)

static void read_more(const void *members, size_t index) {
    akin_connection *self = ((akin_connection *const *)members)[index];
    size_t share = BYTES_READ_IN_A_TURN / akin_max(self->all->readable.count, 1);
    self->read_succeeded = !self->wants_read || akin_inbox_read(&self->inbox, self->socket, share);
    atomic_store_explicit(&self->has_read, true, memory_order_release);
}

static void before_read(akin_connection *self) {
    self->wants_read = is_reading(self);
    atomic_store_explicit(&self->has_read, false, memory_order_relaxed);
    if (self->wants_read)
        akin_inbox_expect_repeat(&self->inbox);
}

/* A client that has only finished sending still gets its answers. */
static void after_read(akin_connection *self) {
    self->is_listed = false;
    if (!self->inbox.body)
        self->frame_began = uv_now(self->all->loop);
    if (self->read_succeeded) {
        hand_over_frames(self);
        check_unfinished_frame(self);
        if (akin_inbox_is_mid_frame(&self->inbox))
            self->frame_last_grew = akin_now();
    } else if (akin_inbox_is_mid_frame(&self->inbox)) {
        akin_connection_refuse(
            self, &(akin_error){AKIN_PROTOCOL, false,
                                "broken frame: the stream ended before the length in its "
                                "header was reached"});
    } else {
        self->draining = true;
    }
    akin_connection_update(self);
}

void akin_connection_read_all(uv_check_t *after_poll) {
    akin_connections *all = AKIN_CONTAINER(after_poll, akin_connections, after_poll);
    akin_burst *burst = &all->readable;
    bool is_shared = burst->count >= LEAST_TO_SHARE;
    for (size_t i = 0; i < burst->count; i++)
        before_read(burst->members[i]);
    if (is_shared) {
        akin_pool_begin(all->io_threads, read_more, burst->members);
        akin_pool_offer(all->io_threads, burst->count);
    }
    for (size_t i = 0; i < burst->count; i++) {
        prefetch_ahead(burst->members + i, burst->count - i);
        if (!is_shared)
            read_more(burst->members, i);
        while (!burst->members[i]->has_read)
            if (!akin_pool_run_one(all->io_threads))
                akin_pool_finish(all->io_threads);
        after_read(burst->members[i]);
    }
    if (is_shared)
        akin_pool_finish(all->io_threads);
    burst->count = 0;
}

/* Out-of-band data is no part of the protocol, so that counts as leaving too. */
static bool has_left(const akin_session *session) {
    const akin_connection *self = connection_of(session);
    struct pollfd probe = {.fd = self->socket, .events = POLLPRI};
    return self->closing || poll(&probe, 1, 0) == 1;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    akin_connection *self = AKIN_CONTAINER(poll, akin_connection, poll);
    if (status < 0 || (events & UV_PRIORITIZED && has_left(&self->session)))
        akin_connection_close(self);
    else if (events & UV_WRITABLE)
        flush_now(self);
    if (self->closing)
        return;
    akin_session_resume(&self->session);
    if (self->next_frame.body)
        hand_over_frames(self);
    if (events & UV_READABLE && !self->is_listed) {
        self->is_listed = join_burst(&self->all->readable, self);
        if (!self->is_listed) {
            before_read(self);
            read_more(&self, 0);
            after_read(self);
        }
    }
    akin_connection_update(self);
}

static void destroy(akin_session *session) {
    free(connection_of(session));
}

static const akin_transport transport = {send_frame, is_congested, has_left, update, destroy};

akin_connection *akin_connection_open(akin_connections *all, int socket) {
    akin_connection *self = calloc(1, sizeof *self);
    if (!self || uv_poll_init(all->loop, &self->poll, socket) != 0) {
        free(self);
        close(socket);
        return NULL;
    }
    self->all = all;
    self->socket = socket;
    LIST_INSERT_HEAD(&all->open, self, link);
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &self->peer, &(socklen_t){sizeof self->peer});
    akin_session_open(&self->session, all->service, &transport);
    self->session.peer = &self->peer;
    return self;
}
