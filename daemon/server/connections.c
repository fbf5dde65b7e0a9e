#include "daemon/server/connections.h"

#include "daemon/util/host.h"
#include "daemon/util/log.h"

enum { MOST_THREADS = 4, PROCESSORS_FOR_A_THREAD = 4 };

/* A burst is over before a sleeping thread has woken, so the threads linger for the next. */
static const akin_pool_kind io_pool = {"akin-socket", "daemon.socket_threads", 0.001};

static const akin_error unanswered = {AKIN_UNAVAILABLE, false,
                                      "akind is stopping, and leaves requests unanswered"};

akin_status akin_connections_start(akin_connections *all, size_t threads, akin_error *err) {
    size_t usual =
        akin_min(akin_ceil_div(akin_host_processors(), PROCESSORS_FOR_A_THREAD), MOST_THREADS);
    if (all->service->backend->poll_seconds == 0)
        usual = 1;
    uv_check_init(all->loop, &all->after_poll);
    uv_check_start(&all->after_poll, akin_connection_read_all);
    return akin_pool_new(&io_pool, threads ? threads : usual, &all->io_threads, err);
}

static akin_status check_room(const akin_connections *all, int socket, akin_error *err) {
    size_t limit = all->service->limits.connections;
    if (all->service->sessions > limit)
        return akin_fail(err, AKIN_LIMIT,
                         "the daemon has as many connections as limits.connections allows (%zu); "
                         "close some, or raise that",
                         limit);
    if (akin_descriptor_is_reserved(socket, false))
        return akin_fail(err, AKIN_LIMIT,
                         "the daemon may open only %zu files; close connections, or raise its hard "
                         "limit (ulimit -n, LimitNOFILE)",
                         akin_descriptor_limit());
    return AKIN_OK;
}

void akin_connections_add(akin_connections *all, int socket) {
    akin_connection *self = akin_connection_open(all, socket);
    if (!self) {
        akin_log(AKIN_LOG_WARNING, "no memory for a connection");
        return;
    }
    self->session.read_only = akin_access_is_read_only(all->access, socket);

    akin_error error;
    if (check_room(all, socket, &error) == AKIN_OK) {
        all->service->counts.connections++;
    } else {
        all->service->counts.refused_connections++;
        error.retryable = true;
        akin_connection_refuse(self, &error);
    }
    akin_connection_update(self);
}

void akin_connections_apply_settings(akin_connections *all) {
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link)) {
        self->session.read_only = akin_access_is_read_only(all->access, self->socket);
        akin_connection_update(self);
    }
}

void akin_connections_fail(akin_connections *all,
                           void (*fail)(akin_session *session, const akin_error *why),
                           const akin_error *why) {
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link))
        fail(&self->session, why);
}

void akin_connections_drain(akin_connections *all) {
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link)) {
        self->owes_stop_notice = !self->draining;
        self->draining = true;
        akin_connection_update(self);
    }
}

void akin_connections_close(akin_connections *all) {
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link)) {
        self->owes_stop_notice = false;
        if (!self->closing)
            akin_connection_refuse(self, self->session.requests ? &unanswered : &akin_stopping);
        akin_connection_close(self);
    }
}
