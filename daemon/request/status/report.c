#include "daemon/request/status/status.h"

#include "daemon/request/request.h"
#include "protocol/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static void put_backend(akin_writer *reply, const akin_service *service) {
    const akin_backend *backend = service->backend;
    akin_put_text(reply, "backend", backend->name);
    akin_put_text(reply, "device", backend->device);
    if (service->fallback)
        akin_put_text(reply, "fallback", service->fallback);
    akin_open_map(reply, "details");
    for (size_t i = 0; i < backend->details.count; i++)
        akin_put_text(reply, backend->details.items[i].name, backend->details.items[i].text);
    akin_close_container(reply);
    akin_open_array(reply, "kernels");
    for (size_t i = 0; i < backend->kernels.count; i++) {
        akin_open_map(reply, NULL);
        akin_put_text(reply, "name", backend->kernels.items[i].name);
        akin_put_text(reply, "target", backend->kernels.items[i].text);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

/* A path need not be UTF-8, but a frame's strings must. */
static void put_path(akin_writer *reply, const char *key, const char *path) {
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%s", path);
    akin_text_defuse(text);
    akin_put_text(reply, key, text);
}

static void put_contents(akin_writer *reply, const akin_catalog *catalog) {
    akin_contents contents = akin_catalog_contents(catalog);
    akin_put_uint(reply, "collections", contents.collections);
    akin_put_uint(reply, "rows", contents.rows);
    akin_put_uint(reply, "models", contents.models);
    akin_open_array(reply, "unserved");
    for (const akin_unserved *unserved = catalog->unserved; unserved; unserved = unserved->next) {
        akin_open_map(reply, NULL);
        put_path(reply, "name", unserved->name);
        akin_put_text(reply, "code", akin_status_name(unserved->why.status));
        akin_put_text(reply, "message", unserved->why.message);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

static void put_memory(akin_writer *reply, const akin_service *service) {
    const akin_memory *memory = akin_engine_memory(service->resources.engine);
    akin_open_map(reply, "memory");
    akin_put_uint(reply, "used", memory->used);
    akin_put_uint(reply, "peak", memory->peak);
    akin_put_uint(reply, "reserved", service->backend->reserved);
    akin_put_uint(reply, "limit", service->backend->memory_limit);
    akin_put_uint(reply, "scratch", memory->scratch_bytes);
    akin_put_uint(reply, "host", memory->host_used);
    akin_put_uint(reply, "host_limit", memory->host_limit);
    akin_put_uint(reply, "shared", service->shared_bytes);
    akin_put_uint(reply, "requests", akin_account_used(&service->request_memory));
    akin_put_uint(reply, "requests_limit", service->limits.request_memory);
    akin_put_uint(reply, "attributes", akin_budget_spent(&service->resources.budget));
    akin_put_uint(reply, "columns", service->resources.budget.columns.bytes);
    akin_put_uint(reply, "masks", service->resources.budget.masks.bytes);
    akin_put_uint(reply, "attributes_limit", service->resources.budget.limit);
    akin_close_container(reply);
}

static void put_streams(akin_writer *reply, const akin_engine *engine) {
    static const char *const priorities[] = {"low", "normal", "high"};
    akin_open_array(reply, "streams");
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        const akin_role_work *work = akin_engine_work(engine, role);
        akin_open_map(reply, NULL);
        akin_put_text(reply, "role", akin_roles[role].name);
        akin_put_text(reply, "priority", priorities[akin_roles[role].priority]);
        akin_put_uint(reply, "jobs", work->jobs);
        akin_put_uint(reply, "outstanding", work->outstanding);
        akin_put_uint(reply, "kernels", work->kernels);
        akin_put_uint(reply, "copied_bytes", work->copied_bytes);
        akin_put_float(reply, "busy_seconds", (double)work->busy_nanoseconds / 1e9);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

/* Which buckets a histogram shows: those up to 2^first, ..., 2^last of its units, and the rest. */
typedef struct {
    size_t first, last;
    double units_in_one;
} scale;

static const scale seconds = {4, 25, 1e6}, pass_sizes = {0, 10, 1}, row_counts = {3, 24, 1},
                   collection_seconds = {7, 23, 1e6};

static uint64_t count_of(const akin_histogram *histogram) {
    uint64_t count = 0;
    for (size_t i = 0; i < AKIN_HISTOGRAM_BUCKETS; i++)
        count += histogram->counts[i];
    return count;
}

static void put_histogram(akin_writer *reply, const char *key, const akin_histogram *histogram,
                          scale s) {
    akin_open_map(reply, key);
    akin_open_array(reply, "bounds");
    for (size_t i = s.first; i <= s.last; i++)
        akin_put_float(reply, NULL, (double)((uint64_t)1 << i) / s.units_in_one);
    akin_close_container(reply);
    akin_open_array(reply, "counts");
    uint64_t counts[AKIN_HISTOGRAM_BUCKETS + 1] = {0}, total = 0;
    for (size_t i = 0; i < AKIN_HISTOGRAM_BUCKETS; i++)
        counts[akin_min(akin_max(i, s.first), s.last + 1)] += histogram->counts[i];
    for (size_t i = s.first; i <= s.last + 1; total += counts[i++])
        akin_put_uint(reply, NULL, counts[i]);
    akin_close_container(reply);
    akin_put_uint(reply, "count", total);
    akin_put_float(reply, "sum", (double)histogram->sum / s.units_in_one);
    akin_close_container(reply);
}

static void put_searches(akin_writer *reply, const akin_service *service) {
    const akin_search_counts *counts = &service->resources.searches;
    akin_open_map(reply, "search");
    akin_put_uint(reply, "queries", service->counts.queries);
    akin_put_uint(reply, "passes", count_of(&counts->pass_queries));
    akin_put_uint(reply, "screened_columns", counts->screened_columns);
    akin_put_uint(reply, "reencoding", service->resources.reencoding);
    akin_put_uint(reply, "put_off", counts->put_off);
    akin_put_uint(reply, "float64_passes", counts->float64_passes);
    akin_put_uint(reply, "rescored_rows", counts->rescored_rows.sum);
    akin_put_uint(reply, "graph_launches", service->backend->graph_launches);
    put_histogram(reply, "queries_per_pass", &counts->pass_queries, pass_sizes);
    put_histogram(reply, "requests_per_pass", &counts->pass_requests, pass_sizes);
    put_histogram(reply, "rescored_per_query", &counts->rescored_rows, row_counts);
    akin_close_container(reply);
}

static void put_requests(akin_writer *reply, const akin_service *service) {
    const akin_service_counts *counts = &service->counts;
    akin_open_map(reply, "requests");
    akin_put_uint(reply, "in_flight", service->requests);
    akin_put_uint(reply, "slow", counts->slow_requests);
    akin_open_array(reply, "ops");
    for (size_t i = 0; i < AKIN_OPS; i++) {
        if (count_of(&counts->microseconds[i]) == 0)
            continue;
        akin_open_map(reply, NULL);
        akin_put_text(reply, "op", akin_ops[i].name);
        put_histogram(reply, "seconds", &counts->microseconds[i], seconds);
        akin_close_container(reply);
    }
    akin_close_container(reply);
    akin_open_array(reply, "errors");
    for (akin_status code = AKIN_OK + 1; akin_status_from_name(akin_status_name(code)) == code;
         code++) {
        akin_open_map(reply, NULL);
        akin_put_text(reply, "code", akin_status_name(code));
        akin_put_uint(reply, "count", counts->errors[code]);
        akin_close_container(reply);
    }
    akin_close_container(reply);
    akin_close_container(reply);
}

static bool is_busier(const akin_collection *a, const akin_collection *b) {
    return a->counts.requests != b->counts.requests ? a->counts.requests > b->counts.requests
                                                    : a->view->live->rows > b->view->live->rows;
}

/* Each collection makes some fifty series of metrics, so only the busiest are reported. */
static void put_busiest(akin_writer *reply, const akin_catalog *catalog) {
    enum { MOST = 50 };
    const akin_collection *busiest[MOST + 1];
    size_t count = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const akin_collection *next = catalog->collections[i];
        if (!next->visible || akin_names_a_model(next->name))
            continue;
        size_t at = count;
        for (; at && is_busier(next, busiest[at - 1]); at--)
            busiest[at] = busiest[at - 1];
        busiest[at] = next;
        count += count < MOST;
    }
    akin_open_array(reply, "busiest");
    for (size_t i = 0; i < count; i++) {
        const akin_collection *each = busiest[i];
        akin_open_map(reply, NULL);
        akin_put_text(reply, "collection", each->name);
        akin_put_uint(reply, "rows", each->view->live->rows);
        akin_put_uint(reply, "bytes",
                      akin_collection_segments(each) * akin_table_segment_bytes(&each->table));
        akin_put_uint(reply, "queries", each->counts.queries);
        akin_put_uint(reply, "errors", each->counts.errors);
        akin_put_uint(reply, "slow", each->counts.slow_requests);
        put_histogram(reply, "read_seconds", &each->counts.reads, collection_seconds);
        put_histogram(reply, "write_seconds", &each->counts.writes, collection_seconds);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

static void put_clients(akin_writer *reply, const akin_service *service) {
    akin_put_uint(reply, "connections", service->sessions);
    akin_open_map(reply, "clients");
    akin_put_uint(reply, "accepted", service->counts.connections);
    akin_put_uint(reply, "refused", service->counts.refused_connections);
    akin_put_uint(reply, "stalled", service->counts.stalled_connections);
    akin_close_container(reply);
}

const char *akin_power_state(const akin_service *service) {
    akin_engine_state state = akin_engine_state_of(service->resources.engine);
    if (state == AKIN_ENGINE_ACTIVE)
        return service->sensors.reading.throttled ? "throttled" : "active";
    return state == AKIN_ENGINE_IDLE ? "idle" : "asleep";
}

static void put_if_known(akin_writer *reply, const char *key, double value) {
    if (value > 0)
        akin_put_float(reply, key, value);
}

static void put_power(akin_writer *reply, const akin_service *service) {
    const akin_reading *reading = &service->sensors.reading;
    akin_open_map(reply, "power");
    akin_put_text(reply, "state", akin_power_state(service));
    if (reading->throttled)
        akin_put_text(reply, "throttled_by", reading->throttled);
    put_if_known(reply, "watts", reading->watts);
    put_if_known(reply, "limit_watts", reading->limit_watts);
    put_if_known(reply, "celsius", reading->celsius);
    put_if_known(reply, "megahertz", reading->megahertz);
    akin_close_container(reply);
}

void akin_put_report(akin_writer *reply, const akin_service *service) {
    put_backend(reply, service);
    akin_put_text(reply, "version", AKIN_VERSION);
    akin_put_uint(reply, "pid", (uint64_t)getpid());
    akin_put_float(reply, "uptime_seconds", akin_now() - service->started);
    put_path(reply, "socket", service->socket);
    put_path(reply, "data_dir", service->resources.folder);
    put_clients(reply, service);
    put_contents(reply, &service->catalog);
    put_power(reply, service);
    put_memory(reply, service);
    put_streams(reply, service->resources.engine);
    akin_open_map(reply, "store");
    akin_put_uint(reply, "writes", service->resources.writes);
    akin_put_uint(reply, "commits", service->resources.commits);
    akin_close_container(reply);
    put_searches(reply, service);
    put_requests(reply, service);
    put_busiest(reply, &service->catalog);
}
