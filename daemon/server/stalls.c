#include "daemon/server/stalls.h"

#include "daemon/ops/request.h"
#include "daemon/server/connection.h"
#include "protocol/text.h"

/* A closed client's rows are freed in turns. No other is closed meanwhile, since that may do. */
#define SECONDS_TO_FREE 0.6

static void close_for(akin_connection *self, const char *conduct, const char *holding) {
    akin_service *service = self->all->service;
    akin_error error;
    akin_error_set(
        &error, AKIN_LIMIT,
        "the connection has %s for %zu s (limits.stall_seconds), and holds %s that other "
        "requests need",
        conduct, service->limits.stall_seconds, holding);
    service->counts.stalled_connections++;
    akin_connection_refuse(self, &error);
    akin_connection_close(self);
}

void akin_close_stalled(akin_connections *all) {
    uint64_t now = uv_now(all->loop), patience = 1000 * all->service->limits.stall_seconds;
    for (akin_connection *self = all->first; self; self = self->next) {
        bool deaf = self->outbox.first && now - self->last_sent > patience;
        bool mute = akin_inbox_bytes(&self->inbox) && now - self->frame_began > patience;
        size_t bytes = self->session.memory.used;
        if (!self->closing && bytes > AKIN_CONNECTION_MINIMUM && (deaf || mute))
            close_for(self, deaf ? "read no reply" : "left a frame unfinished",
                      akin_text_bytes(bytes).text);
    }
}

typedef struct {
    double idle_before;    /* What has been active since does not count. */
    double stalled_before; /* What has been idle since then may be closed. */
    bool has_found_any;
    akin_connection *worst; /* Of those that may be closed, the one that holds most rows. */
    size_t worst_rows;
    const char *worst_conduct;
} holder_search;

static void consider(holder_search *search, akin_connection *connection, akin_idle_hold hold,
                     const char *conduct) {
    if (hold.rows == 0 || hold.since >= search->idle_before)
        return;
    search->has_found_any = true;
    if (hold.since > search->stalled_before || hold.rows <= search->worst_rows)
        return;
    search->worst = connection;
    search->worst_rows = hold.rows;
    search->worst_conduct = conduct;
}

static void consider_connection(holder_search *search, akin_connection *connection) {
    const akin_session *session = &connection->session;
    /* With a request in the queue, the client is waiting for the daemon. */
    for (size_t i = 0; !session->queue.first && i < session->writes.count; i++)
        consider(search, connection, akin_transaction_idle_hold(session->writes.entries[i].object),
                 "left a write unfinished");
    for (const akin_request *read = session->parked; read; read = read->next_parked) {
        size_t rows = read->snapshot ? akin_snapshot_stale_rows(read->snapshot) : 0;
        consider(search, connection, (akin_idle_hold){rows, read->parked_since}, "read no reply");
    }
}

bool akin_close_idle_holder(void *connections, double since) {
    akin_connections *all = connections;
    double now = akin_now();
    if (all->service->resources.stopping)
        return false;
    if (now - all->last_reclaimed < SECONDS_TO_FREE)
        return true;
    holder_search search = {since,
                            .stalled_before = now - (double)all->service->limits.stall_seconds};
    for (akin_connection *self = all->first; self; self = self->next)
        if (!self->closing)
            consider_connection(&search, self);
    if (search.worst) {
        all->last_reclaimed = now;
        close_for(search.worst, search.worst_conduct, "the memory of rows");
    }
    return search.has_found_any;
}
