/* info. To list the attributes it reads every row, on a filter thread. */
#include "daemon/query/census.h"
#include "daemon/request/describe.h"
#include "daemon/request/read_request.h"

#include <stdlib.h>

typedef struct {
    akin_read_request read_request;
    akin_census *census; /* NULL unless the attributes are wanted. */
    akin_task task;
} info_state;

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    info_state *self = read_request->request->state;
    if (!read_request->request->arguments.lists_attributes)
        return AKIN_OK;
    AKIN_TRY(akin_request_reserve(read_request->request, sizeof *self->census, err));
    if (!(self->census = calloc(1, sizeof *self->census)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to list the attributes");
    self->census->view = read_request->snapshot.view;
    return AKIN_OK;
}

static akin_status read_rows(akin_task *task, akin_error *err) {
    (void)err;
    akin_census_step(AKIN_CONTAINER(task, info_state, task)->census);
    return AKIN_OK;
}

static void come_back(akin_task *task) {
    akin_read_request_step(&AKIN_CONTAINER(task, info_state, task)->read_request);
}

static void put_types(akin_writer *reply, const char *key, const uint32_t *rows_with) {
    static const char *const names[AKIN_DATUM_KINDS] = {
        [AKIN_NULL] = "null",  [AKIN_BOOLEAN] = "boolean", [AKIN_INTEGER] = "integer",
        [AKIN_REAL] = "float", [AKIN_INSTANT] = "time",    [AKIN_TEXT] = "string",
        [AKIN_LIST] = "list",  [AKIN_MAP] = "object"};
    akin_open_map(reply, key);
    for (size_t kind = 0; kind < AKIN_DATUM_KINDS; kind++)
        if (rows_with[kind])
            akin_put_uint(reply, names[kind], rows_with[kind]);
    akin_close_container(reply);
}

static void put_census(akin_writer *reply, const akin_census *census) {
    akin_open_array(reply, "attributes");
    for (size_t i = 0; i < census->count; i++) {
        const akin_census_entry *entry = &census->entries[i];
        akin_open_map(reply, NULL);
        akin_put_text(reply, "path", entry->path);
        akin_put_uint(reply, "rows", entry->rows);
        put_types(reply, "types", entry->rows_with);
        put_types(reply, "elements", entry->rows_with + AKIN_DATUM_KINDS);
        akin_close_container(reply);
    }
    akin_close_container(reply);
    akin_put_bool(reply, "more_attributes", census->has_left_out);
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    (void)err;
    info_state *self = read_request->request->state;
    const akin_snapshot *snapshot = &read_request->snapshot;
    if (self->census && !self->census->done) {
        akin_workers_submit(snapshot->collection->resources->filtering, NULL, &self->task,
                            read_rows, come_back);
        return AKIN_OK;
    }
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_description(&reply, snapshot->collection, snapshot->view);
    if (self->census)
        put_census(&reply, self->census);
    akin_read_request_send(read_request, &reply, true);
    return AKIN_OK;
}

static void destroy(akin_read_request *read_request) {
    free(((info_state *)read_request->request->state)->census);
}

const akin_handler akin_info_handler =
    AKIN_READ_HANDLER(info_state, .begin = begin, .step = step, .destroy = destroy);
