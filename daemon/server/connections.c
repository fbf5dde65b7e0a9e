#include "daemon/cpu/host.h"
#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "protocol/text.h"

enum { MOST_THREADS = 4, PROCESSORS_FOR_A_THREAD = 4 };

static const akin_error cut_short = {AKIN_UNAVAILABLE, false,
                                     "akind is stopping, and leaves requests unanswered"};

static void after_poll(uv_check_t *check) {
    akin_connection_read_all(AKIN_CONTAINER(check, akin_connections, after_poll));
}

akin_status akin_connections_start(akin_connections *all, size_t threads, akin_error *err) {
    size_t usual =
        akin_min(akin_ceil_div(akin_host_processors(), PROCESSORS_FOR_A_THREAD), MOST_THREADS);
    if (all->service->backend->poll_seconds == 0)
        usual = 1;
    uv_check_init(all->loop, &all->after_poll);
    uv_check_start(&all->after_poll, after_poll);
    return akin_crew_start(threads ? threads : usual, &all->crew, err);
}

void akin_connections_add(akin_connections *all, int socket) {
    akin_connection *self = akin_connection_open(all, socket);
    if (!self) {
        akin_log(AKIN_LOG_WARNING, "no memory for a connection");
        return;
    }
    self->session.read_only = akin_access_is_read_only(all->access, socket);

    if (all->service->sessions <= all->service->limits.connections) {
        all->service->counts.connections++;
    } else {
        all->service->counts.refused_connections++;
        akin_error error;
        akin_error_set(&error, AKIN_LIMIT,
                       "the daemon has %zu connections already; close some, or raise "
                       "limits.connections",
                       all->service->limits.connections);
        error.retryable = true;
        akin_connection_refuse(self, &error);
    }
    akin_connection_settle(self);
}

void akin_connections_cork(akin_connections *all) {
    all->corks = true;
}

void akin_connections_uncork(akin_connections *all) {
    all->corks = false;
    akin_connection_send_all(all);
}

void akin_connections_review(akin_connections *all) {
    for (akin_connection *self = all->first; self; self = self->next) {
        self->session.read_only = akin_access_is_read_only(all->access, self->socket);
        akin_connection_settle(self);
    }
}

void akin_connections_close_stalled(akin_connections *all) {
    size_t seconds = all->service->limits.stall_seconds;
    uint64_t now = uv_now(all->loop), patience = 1000 * seconds;
    for (akin_connection *self = all->first; self; self = self->next) {
        bool deaf = self->outbox.first && now - self->last_sent > patience;
        bool mute = akin_inbox_bytes(&self->inbox) && now - self->last_heard > patience;
        if (self->closing || self->session.memory <= AKIN_SESSION_ALLOWANCE || !(deaf || mute))
            continue;
        akin_error error;
        akin_error_set(&error, AKIN_LIMIT,
                       "it has %s for %zu s (limits.stall_seconds), and holds %s that other "
                       "requests need",
                       deaf ? "read no reply" : "left a frame unfinished", seconds,
                       akin_text_bytes(self->session.memory).text);
        all->service->counts.stalled_connections++;
        akin_connection_refuse(self, &error);
        akin_connection_close(self);
    }
}

void akin_connections_fail(akin_connections *all,
                           void (*fail)(akin_session *session, const akin_error *why),
                           const akin_error *why) {
    for (akin_connection *self = all->first; self; self = self->next)
        fail(&self->session, why);
}

void akin_connections_drain(akin_connections *all) {
    for (akin_connection *self = all->first; self; self = self->next) {
        self->owes_farewell = !self->draining;
        self->draining = true;
        akin_connection_settle(self);
    }
}

void akin_connections_close(akin_connections *all) {
    for (akin_connection *self = all->first; self; self = self->next) {
        self->owes_farewell = false;
        if (!self->closing)
            akin_connection_refuse(self, self->session.requests ? &cut_short : &akin_stopping);
        akin_connection_close(self);
    }
}
