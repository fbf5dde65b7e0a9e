/* Each metric names its place in the report, so the two cannot disagree. */
#include "daemon/request/status/status.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { LABEL_BYTES = AKIN_NAME_BYTES + 32 };

typedef struct {
    const char *name; /* A counter if it ends in _total; a histogram if its value is one. */
    const char *path; /* Keys between dots. */
    const char *help;
    const char *label; /* If the path leads to a list: the key that tells its maps apart, */
    const char *key;   /* and that of their value. */
} metric;

#define ONE(name, path, help) \
    { name, path, help, NULL, NULL }
#define BY_COLLECTION(name, key, help) \
    { "collection_" name, "busiest", help, "collection", key }

static const metric metrics[] = {
    ONE("uptime_seconds", "uptime_seconds", "Time since the start."),
    ONE("collections", "collections", "Collections that are served."),
    ONE("unserved_collections", "unserved", "Collections that could not be loaded."),
    ONE("rows", "rows", "Rows in all collections."),
    ONE("connections", "connections", "Open connections."),
    ONE("accepted_connections_total", "clients.accepted", "Connections that were accepted."),
    ONE("refused_connections_total", "clients.refused", "Connections over limits.connections."),
    ONE("stalled_connections_total", "clients.stalled", "Connections closed for stalling."),
    ONE("requests_in_flight", "requests.in_flight", "Requests that have not ended."),
    {"request_seconds", "requests.ops", "From a request's frame to its last reply.", "op",
     "seconds"},
    {"errors_total", "requests.errors", "Requests that failed.", "code", "count"},
    ONE("slow_requests_total", "requests.slow", "Requests that took daemon.slow_ms or longer."),
    BY_COLLECTION("rows", "rows", "The collection's rows."),
    BY_COLLECTION("bytes", "bytes", "The memory that its vectors take."),
    BY_COLLECTION("queries_total", "queries", "Its queries that were answered."),
    BY_COLLECTION("errors_total", "errors", "Its requests that failed."),
    BY_COLLECTION("slow_requests_total", "slow", "Its requests that were slow."),
    BY_COLLECTION("read_seconds", "read_seconds", "The times of its requests that only read."),
    BY_COLLECTION("write_seconds", "write_seconds", "The times of its requests that write."),
    ONE("queries_total", "search.queries", "Queries answered."),
    ONE("queries_per_pass", "search.queries_per_pass", "Queries that shared a pass."),
    ONE("requests_per_pass", "search.requests_per_pass", "Requests that shared a pass."),
    ONE("rescored_rows_per_query", "search.rescored_per_query", "Rows scored exactly."),
    ONE("screened_columns_total", "search.screened_columns",
        "Widths of codes, added up for each query."),
    ONE("reencoding_collections", "search.reencoding", "Collections that are getting a new basis."),
    ONE("put_off_queries_total", "search.put_off", "Queries that went on to another pass."),
    ONE("double_precision_passes_total", "search.float64_passes",
        "Passes that screened in float64."),
    ONE("graph_launches_total", "search.graph_launches", "Passes and chains replayed as graphs."),
    ONE("writes_total", "store.writes", "Writes that changed something."),
    ONE("commits_total", "store.commits", "Commits, each of one or more writes."),
    ONE("pool_used_bytes", "memory.used", "The back end's memory in use, scratch included."),
    ONE("pool_peak_bytes", "memory.peak", "The most that has been in use."),
    ONE("pool_reserved_bytes", "memory.reserved", "What the back end holds from the system."),
    ONE("pool_limit_bytes", "memory.limit", "memory.limit."),
    ONE("pool_scratch_bytes", "memory.scratch", "Set aside for jobs."),
    ONE("host_row_bytes", "memory.host", "Main memory for full rows whose codes are on the card."),
    ONE("host_row_limit_bytes", "memory.host_limit", "memory.host_limit."),
    ONE("shared_bytes", "memory.shared", "Buffers that clients have attached."),
    ONE("request_bytes", "memory.requests", "Main memory for requests and replies."),
    ONE("request_limit_bytes", "memory.requests_limit", "limits.request_memory."),
    ONE("attribute_bytes", "memory.attributes", "Main memory for ids and attributes."),
    ONE("attribute_limit_bytes", "memory.attributes_limit", "memory.attributes."),
    ONE("column_bytes", "memory.columns", "Main memory for filters' columns."),
    ONE("mask_bytes", "memory.masks", "Main memory for the kept masks of filters."),
    {"stream_jobs_total", "streams", "Plans that have run.", "role", "jobs"},
    {"stream_outstanding_jobs", "streams", "Jobs that wait or run.", "role", "outstanding"},
    {"stream_kernels_total", "streams", "Kernels launched.", "role", "kernels"},
    {"stream_copied_bytes_total", "streams", "Bytes copied.", "role", "copied_bytes"},
    {"stream_busy_seconds_total", "streams", "Time with a plan running.", "role", "busy_seconds"},
    ONE("power_watts", "power.watts", "What the card draws."),
    ONE("power_limit_watts", "power.limit_watts", "What it may draw."),
    ONE("temperature_celsius", "power.celsius", "The card's temperature."),
    ONE("clock_megahertz", "power.megahertz", "The clock of its multiprocessors."),
};

akin_daemon_name akin_name_of_daemon(const akin_service *service) {
    akin_daemon_name name;
    snprintf(name.text, sizeof name.text, "%s", basename(service->socket));
    char *ending = strrchr(name.text, '.');
    if (ending && strcmp(ending, ".sock") == 0)
        *ending = 0;
    for (char *at = name.text; *at; at++)
        *at = isalnum((unsigned char)*at) || strchr("-.", *at) ? *at : (char)'_';
    return name;
}

typedef struct {
    FILE *out;
    akin_daemon_name daemon;
} page;

static void print_heading(const page *p, const char *name, const char *help, const char *type) {
    fprintf(p->out, "# HELP akin_%s %s\n# TYPE akin_%s %s\n", name, help, name, type);
}

static void print_sample(const page *p, const char *name, const char *suffix, const char *labels,
                         double value) {
    fprintf(p->out, "akin_%s%s{daemon=\"%s\"%s} %.15g\n", name, suffix, p->daemon.text, labels,
            value);
}

/* A list counts as its length. */
static double number_of(const msgpack_object *value) {
    if (value->type == MSGPACK_OBJECT_ARRAY)
        return value->via.array.size;
    return value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (double)value->via.u64 : value->via.f64;
}

static void print_value(const page *p, const char *name, const char *labels,
                        const msgpack_object *value) {
    if (value->type != MSGPACK_OBJECT_MAP) {
        print_sample(p, name, "", labels, number_of(value));
        return;
    }
    const msgpack_object_array *bounds = &akin_find(value, "bounds")->via.array;
    const msgpack_object_array *counts = &akin_find(value, "counts")->via.array;
    double total = 0;
    for (size_t i = 0; i < counts->size; i++) {
        char all[LABEL_BYTES + 48], bound[32] = "+Inf";
        if (i < bounds->size)
            snprintf(bound, sizeof bound, "%.15g", number_of(&bounds->ptr[i]));
        snprintf(all, sizeof all, "%s,le=\"%s\"", labels, bound);
        print_sample(p, name, "_bucket", all, total += number_of(&counts->ptr[i]));
    }
    print_sample(p, name, "_sum", labels, number_of(akin_find(value, "sum")));
    print_sample(p, name, "_count", labels, total);
}

static const msgpack_object *follow(const msgpack_object *value, const char *path) {
    while (value && *path) {
        char key[32];
        size_t length = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        value = akin_find(value, key);
        path += length + (path[length] == '.');
    }
    return value;
}

static void print_metric(const page *p, const metric *m, const msgpack_object *report) {
    const msgpack_object *found = follow(report, m->path);
    size_t count = found && m->label ? found->via.array.size : found != NULL;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object *value = found;
        char labels[LABEL_BYTES] = "";
        if (m->label) {
            const msgpack_object_str *name =
                &akin_find(&found->via.array.ptr[i], m->label)->via.str;
            snprintf(labels, sizeof labels, ",%s=\"%.*s\"", m->label, (int)name->size, name->ptr);
            value = akin_find(&found->via.array.ptr[i], m->key);
        }
        const char *type = strstr(m->name, "_total") ? "counter" : "gauge";
        if (i == 0)
            print_heading(p, m->name, m->help,
                          value->type == MSGPACK_OBJECT_MAP ? "histogram" : type);
        print_value(p, m->name, labels, value);
    }
}

static void print_page(const page *p, const akin_service *service, const msgpack_object *report) {
    static const char *const states[] = {"active", "throttled", "idle", "asleep"};
    char labels[LABEL_BYTES];
    print_heading(p, "info", "The version and the back end.", "gauge");
    snprintf(labels, sizeof labels, ",version=\"" AKIN_VERSION "\",backend=\"%s\"",
             service->backend->name);
    print_sample(p, "info", "", labels, 1);
    print_heading(p, "power_state", "1 for the state that the daemon is in.", "gauge");
    const char *state = akin_power_state(service);
    for (size_t i = 0; i < AKIN_COUNT(states); i++) {
        snprintf(labels, sizeof labels, ",state=\"%s\"", states[i]);
        print_sample(p, "power_state", "", labels, strcmp(states[i], state) == 0);
    }
    for (size_t i = 0; i < AKIN_COUNT(metrics); i++)
        print_metric(p, &metrics[i], report);
}

akin_status akin_prometheus_text(const akin_service *service, char **out, akin_error *err) {
    akin_writer packed;
    msgpack_unpacked report;
    msgpack_unpacked_init(&report);
    akin_writer_begin(&packed);
    akin_put_report(&packed, service);
    size_t size;
    char *text = NULL;
    page p = {open_memstream(&text, &size), akin_name_of_daemon(service)};
    bool is_whole = p.out && akin_writer_end(&packed, 0, NULL) == AKIN_OK &&
                    akin_reply_parse(packed.bytes + AKIN_HEADER_BYTES,
                                     packed.size - AKIN_HEADER_BYTES, &report, NULL) == AKIN_OK;
    if (is_whole)
        print_page(&p, service, &report.data);
    is_whole = is_whole && !ferror(p.out);
    msgpack_unpacked_destroy(&report);
    free(packed.bytes);
    if (!p.out || fclose(p.out) != 0 || !is_whole || !text) {
        free(text);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the metrics");
    }
    *out = text;
    return AKIN_OK;
}
