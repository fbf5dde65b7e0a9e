#include "daemon/ops/request.h"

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
    size_t collections = 0, rows = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        collections += catalog->collections[i]->visible;
        rows += catalog->collections[i]->view->live->rows;
    }
    akin_put_uint(reply, "collections", collections);
    akin_put_uint(reply, "rows", rows);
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
    akin_put_uint(reply, "shared", service->shared_bytes);
    akin_put_uint(reply, "attributes", service->resources.budget.used);
    akin_put_uint(reply, "columns", service->resources.budget.columns);
    akin_put_uint(reply, "attributes_limit", service->resources.budget.limit);
    akin_close_container(reply);
}

static void put_streams(akin_writer *reply, const akin_engine *engine) {
    akin_open_array(reply, "streams");
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        const akin_role_work *work = akin_engine_work(engine, role);
        akin_open_map(reply, NULL);
        akin_put_text(reply, "role", akin_role_name(role));
        akin_put_text(reply, "priority", akin_priority_name(akin_role_priority(role)));
        akin_put_uint(reply, "jobs", work->jobs);
        akin_put_uint(reply, "kernels", work->kernels);
        akin_put_uint(reply, "copied_bytes", work->copied_bytes);
        akin_put_float(reply, "busy_seconds", (double)work->busy_nanoseconds / 1e9);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

static akin_status status(akin_request *request, akin_error *err) {
    (void)err;
    const akin_service *service = request->service;
    akin_writer reply;
    akin_reply_begin(request, &reply);
    put_backend(&reply, service);
    akin_put_text(&reply, "version", AKIN_VERSION);
    akin_put_uint(&reply, "pid", (uint64_t)getpid());
    akin_put_float(&reply, "uptime_seconds", akin_now() - service->started);
    put_path(&reply, "socket", service->socket);
    put_path(&reply, "data_dir", service->resources.folder);
    akin_put_uint(&reply, "connections", service->sessions);
    put_contents(&reply, &service->catalog);
    put_memory(&reply, service);
    put_streams(&reply, service->resources.engine);
    akin_open_map(&reply, "store");
    akin_put_uint(&reply, "writes", service->resources.writes);
    akin_put_uint(&reply, "commits", service->resources.commits);
    akin_close_container(&reply);
    akin_open_map(&reply, "search");
    akin_put_uint(&reply, "queries", service->queries);
    akin_put_uint(&reply, "rescored_rows", service->rescored_rows);
    akin_put_uint(&reply, "graph_launches", service->backend->graph_launches);
    akin_close_container(&reply);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_op akin_op_status = {.name = "status", .keys = (const akin_key[]){{0}}, .run = status};
