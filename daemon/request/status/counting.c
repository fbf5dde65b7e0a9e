/* Counts each answer, for the daemon and for its collection, and logs those that were slow. */
#include "daemon/request/request.h"
#include "daemon/request/status/status.h"
#include "daemon/util/log.h"

#include <stdio.h>

/* Returns the collection that the request names, or NULL. */
static akin_collection *collection_of(const akin_request *request) {
    const akin_catalog *catalog = &request->service->catalog;
    const char *name = request->arguments.name;
    size_t at = *name ? akin_catalog_position(catalog, name) : catalog->count;
    return at < catalog->count && strcmp(catalog->collections[at]->name, name) == 0
               ? catalog->collections[at]
               : NULL;
}

/* An error's message may quote a filter or an attribute, so only its code is logged. */
static void log_slow(const akin_request *request, akin_status status, double seconds) {
    static const char *const phases[AKIN_PHASES] = {"queued", "filter", "work",
                                                    "commit", "disk",   "client"};
    const char *name = request->arguments.name;
    char spent[AKIN_PHASES * 32] = "";
    for (size_t i = 0, size = 0; i < AKIN_PHASES; i++) {
        double milliseconds = 1e3 * request->requester.stopwatch.seconds[i];
        if (milliseconds >= 0.05)
            size += (size_t)snprintf(spent + size, sizeof spent - size, "%s %s %.1f",
                                     size ? "," : "", phases[i], milliseconds);
    }
    akin_event event = {"slow_request", *name ? name : NULL, status, request->session->peer};
    akin_log_event(AKIN_LOG_INFO, event, "slow request: %s%s%s from pid %d took %.1f ms (%s):%s",
                   request->op->name, *name ? " on " : "", name,
                   event.peer ? (int)event.peer->pid : 0, 1e3 * seconds, akin_status_name(status),
                   spent);
}

void akin_count_answer(akin_request *request, akin_status status) {
    akin_service *service = request->service;
    service->counts.errors[status]++;
    if (!request->op)
        return;
    akin_stopwatch *watch = &request->requester.stopwatch;
    akin_stopwatch_switch(watch, watch->phase, akin_now());
    const double seconds = watch->since - request->received;
    const uint64_t microseconds = (uint64_t)(1e6 * seconds);
    const bool is_slow = service->slow_ms && 1e3 * (seconds - watch->seconds[AKIN_PHASE_CLIENT]) >=
                                                 (double)service->slow_ms;
    akin_histogram_add(&service->counts.microseconds[akin_code_of(request->op)], microseconds);
    service->counts.slow_requests += is_slow;
    if (is_slow)
        log_slow(request, status, seconds);

    akin_collection *collection = collection_of(request);
    if (!collection)
        return;
    akin_collection_counts *counts = &collection->counts;
    akin_histogram_add(request->op->writes ? &counts->writes : &counts->reads, microseconds);
    counts->requests++;
    counts->errors += status != AKIN_OK;
    counts->slow_requests += is_slow;
}
