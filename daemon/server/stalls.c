/* Closes clients that have been idle for limits.stall_seconds, when others need their memory. */
#include "daemon/request/request.h"
#include "daemon/server/connections.h"
#include "protocol/text.h"

/* A closed client's rows are freed in turns. No other is closed meanwhile, since that may free
 * enough. */
#define SECONDS_TO_FREE 0.6
/* Idle writes that together hold less of a limit are not why memory is short, and stay open. */
#define LEAST_SHARE (1.0 / 64)

static void close_for(akin_connection *self, const char *reason, const char *holding) {
    akin_service *service = self->all->service;
    akin_error error;
    akin_error_set(
        &error, AKIN_LIMIT,
        "the connection has %s for %zu s (limits.stall_seconds), and holds %s that other "
        "requests need",
        reason, service->limits.stall_seconds, holding);
    service->counts.stalled_connections++;
    akin_connection_refuse(self, &error);
    akin_connection_close(self);
}

void akin_close_stalled(akin_connections *all) {
    uint64_t now = uv_now(all->loop), patience = 1000 * all->service->limits.stall_seconds;
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link)) {
        bool reads_nothing = self->outbox.first && now - self->last_sent > patience;
        bool sends_nothing = akin_inbox_bytes(&self->inbox) && now - self->frame_began > patience;
        size_t bytes = akin_account_used(&self->session.memory);
        if (!self->closing && bytes > AKIN_CONNECTION_MINIMUM && (reads_nothing || sends_nothing))
            close_for(self, reads_nothing ? "read no reply" : "left a frame unfinished",
                      akin_text_bytes(bytes).text);
    }
}

typedef struct {
    double write_waiting_since; /* A client that has been active since then is not idle. */
    double close_if_idle_before;
    double total_share;
    akin_connection *worst; /* The closable connection that holds most. */
    double worst_share;
    const char *worst_reason;
} holder_search;

static void consider(holder_search *search, akin_connection *connection, akin_idle_hold hold,
                     const char *reason) {
    if (hold.since >= search->write_waiting_since)
        return;
    search->total_share += hold.share;
    if (hold.since > search->close_if_idle_before || hold.share <= search->worst_share)
        return;
    search->worst = connection;
    search->worst_share = hold.share;
    search->worst_reason = reason;
}

static bool waits_for_the_daemon(const akin_session *session) {
    const akin_request *request;
    LIST_FOREACH (request, &session->in_flight, in_session)
        if (request->op && request->op->writes)
            return true;
    return session->queue.first != NULL;
}

static void consider_connection(holder_search *search, akin_connection *connection) {
    const akin_session *session = &connection->session;
    const akin_budget *budget = &connection->all->service->resources.budget;
    bool has_idle_writes = session->writes.count && !waits_for_the_daemon(session);
    for (size_t i = 0; has_idle_writes && i < session->writes.count; i++) {
        akin_idle_hold hold = akin_transaction_idle_hold(session->writes.entries[i].object);
        /* Its next part may be on its way. */
        if (connection->is_listed || akin_inbox_is_mid_frame(&connection->inbox))
            hold.since = fmax(hold.since, connection->frame_last_grew);
        consider(search, connection, hold, "left a write unfinished");
    }
    const akin_request *read;
    LIST_FOREACH (read, &session->in_flight, in_session) {
        /* A slow reader's request is not parked while its next part is being made. */
        bool depends_on_client = read->parked_since > 0 || read->has_slow_reader;
        size_t rows =
            depends_on_client && read->snapshot ? akin_snapshot_stale_rows(read->snapshot) : 0;
        if (!rows)
            continue;
        /* The size of the attributes of stale rows is not known, so any such rows count as
         * enough. */
        double share = LEAST_SHARE + akin_collection_share(read->snapshot->collection, rows);
        double since = search->write_waiting_since;
        if (read->parked_since > 0 && read->parked_since < since)
            consider(search, connection, (akin_idle_hold){share, read->parked_since},
                     "read no reply");
        /* A slow reader must give way too, or old states would pile up beyond the limit. */
        else if (akin_budget_is_overdrawn(budget))
            consider(search, connection, (akin_idle_hold){share, nextafter(since, 0)},
                     "kept a write waiting");
    }
}

bool akin_close_idle_holder(void *connections, double since) {
    akin_connections *all = connections;
    double now = akin_now();
    if (all->service->resources.stopping)
        return false;
    if (now - all->last_reclaimed < SECONDS_TO_FREE)
        return true;
    holder_search search = {since, .close_if_idle_before =
                                       now - (double)all->service->limits.stall_seconds};
    for (akin_connection *self = LIST_FIRST(&all->open); self; self = LIST_NEXT(self, link))
        if (!self->closing)
            consider_connection(&search, self);
    if (search.total_share < LEAST_SHARE)
        return false;
    if (search.worst) {
        all->last_reclaimed = now;
        close_for(search.worst, search.worst_reason, "the memory of rows");
    }
    return true;
}
