/* backup: one snapshot, as the pages of a new file. Each step fetches a batch of rows from the
 * table, and a worker puts them into that file, whose pages go straight into the reply. */
#include "daemon/request/arguments.h"
#include "daemon/request/read_request.h"
#include "daemon/store/write/save.h"

#include <stdlib.h>

/* All backups share this queue, so together they take one worker. */
#define QUEUE "backups"

typedef struct {
    akin_read_request read_request;
    akin_view_diff remaining; /* The snapshot's rows are its difference from an empty view. */
    size_t done, count, capacity;
    akin_field_work fetching;
    akin_task writing;
    akin_file *file;
    akin_writer reply;
    char *vectors;
    const akin_row *rows[AKIN_JOB_ROWS];
    uint32_t slots[AKIN_JOB_ROWS];
} backup;

static akin_status write_batch(akin_task *task, akin_error *err) {
    backup *self = AKIN_CONTAINER(task, backup, writing);
    const akin_snapshot *snapshot = &self->read_request.snapshot;
    size_t bytes = akin_stored_bytes(&snapshot->collection->table);
    if (!self->file)
        AKIN_TRY(akin_file_create_backup(self->read_request.request->arguments.name, &self->reply,
                                         &self->file, err));
    for (size_t i = 0; i < self->count; i++)
        AKIN_TRY(akin_save_row(self->file, self->rows[i], self->vectors + i * bytes, bytes, err));
    return akin_view_diff_has_ended(&self->remaining)
               ? akin_save_header(self->file, &snapshot->collection->spec, snapshot->view, err)
               : AKIN_OK;
}

static void batch_written(akin_task *task) {
    backup *self = AKIN_CONTAINER(task, backup, writing);
    uint8_t *unsent = self->reply.bytes;
    if (!akin_read_request_continues(&self->read_request, &task->error)) {
        free(unsent);
        return;
    }
    akin_close_container(&self->reply);
    akin_read_request_send(&self->read_request, &self->reply,
                           akin_view_diff_has_ended(&self->remaining));
}

static void batch_fetched(akin_field_work *work, const akin_error *error) {
    backup *self = AKIN_CONTAINER(work, backup, fetching);
    akin_request *request = self->read_request.request;
    if (!akin_read_request_continues(&self->read_request, error))
        return;
    akin_reply_begin(request, &self->reply);
    akin_put_uint(&self->reply, "done", self->done);
    akin_put_uint(&self->reply, "total", self->read_request.rows->rows);
    akin_open_array(&self->reply, "pages");
    akin_workers_submit(request->service->resources.workers, QUEUE, &self->writing, write_batch,
                        batch_written);
}

/* Collects the next batch, and returns the bytes of its ids and attributes. */
static size_t gather(backup *self) {
    size_t bytes = 0;
    for (self->count = 0; self->count < self->capacity && bytes < AKIN_MIB &&
                          !akin_view_diff_has_ended(&self->remaining);) {
        const akin_row *row, *gone;
        akin_view_diff_step(&self->remaining, &row, &gone);
        if (!row)
            continue;
        bytes += akin_row_record_bytes(row);
        self->slots[self->count] = row->slot;
        self->rows[self->count++] = row;
    }
    self->done += self->count;
    return bytes;
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    akin_request *request = read_request->request;
    backup *self = request->state;
    akin_collection *collection = read_request->snapshot.collection;
    size_t bytes = gather(self);
    bytes += self->count * akin_stored_bytes(&collection->table);
    akin_backup_cost cost = akin_backup_cost_of(self->count, bytes);
    AKIN_TRY(akin_request_reserve(request, cost.kept, err));
    AKIN_TRY(akin_request_reserve_reply(request, cost.passing, err));
    self->fetching =
        (akin_field_work){AKIN_FETCH_FIELDS, collection, self->slots, self->count,
                          .fetch = {self->vectors, &request->requester, bytes > AKIN_LARGE_COPY}};
    if (self->count)
        akin_field_work_start(&self->fetching, collection->kinds, batch_fetched);
    else
        batch_fetched(&self->fetching, NULL);
    return AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    static const akin_view empty;
    backup *self = read_request->request->state;
    const akin_table *table = &read_request->snapshot.collection->table;
    self->remaining = (akin_view_diff){.old = &empty, .new = read_request->snapshot.view};
    self->capacity = akin_min(read_request->rows->rows + 1, akin_fetch_rows(table));
    size_t bytes = self->capacity * akin_stored_bytes(table);
    AKIN_TRY(akin_request_reserve(read_request->request, bytes + AKIN_BACKUP_BYTES, err));
    self->vectors = malloc(bytes);
    return self->vectors ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for a backup");
}

static void destroy(akin_read_request *read_request) {
    backup *self = read_request->request->state;
    akin_file_close(self->file);
    free(self->vectors);
}

static akin_status find(const akin_request *request, akin_collection **out, akin_error *err) {
    AKIN_TRY(akin_get_collection_or_model(request, out, err));
    if (request->arguments.serial && request->arguments.serial != (*out)->serial)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "\"%s\" no longer names the collection that was listed",
                         request->arguments.name);
    return AKIN_OK;
}

const akin_handler akin_backup_handler =
    AKIN_READ_HANDLER(backup, .find = find, .begin = begin, .step = step, .destroy = destroy);
