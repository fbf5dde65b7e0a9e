#include "daemon/store/write/save.h"

#include <stdlib.h>

/* A batch is what one engine job fetches and one disk task writes. Finding its rows takes at
 * most so many steps through the difference of the views. */
enum { BATCH_STEPS = 4 * AKIN_JOB_ROWS };
#define BATCH_RECORD_BYTES (4 * AKIN_MIB)

static const akin_error no_memory = {AKIN_EXHAUSTED, false, "no memory to save a write"};

/* A save runs fetch_next, write_fetched and batch_written for each batch, and then end. Any failure
 * goes to fail. */
typedef struct {
    akin_collection *collection;
    akin_saved *done;
    void *context;
    akin_view_diff difference;
    bool has_deleted_rows;
    akin_error error; /* Its status is AKIN_OK until something fails. */
    akin_field_work fetching;
    akin_task write;

    size_t put_count, gone_count;
    char *vectors;
    const akin_row *put[AKIN_JOB_ROWS];
    uint32_t slots[AKIN_JOB_ROWS];
    int64_t gone[AKIN_JOB_ROWS];
} saver;

static void end(akin_task *task) {
    saver *self = AKIN_CONTAINER(task, saver, write);
    self->done(self->context, self->error.status != AKIN_OK ? &self->error : NULL,
               self->has_deleted_rows);
    free(self->vectors);
    free(self);
}

static akin_status roll_back(akin_task *task, akin_error *err) {
    (void)err;
    saver *self = AKIN_CONTAINER(task, saver, write);
    akin_file **file = &self->collection->file;
    akin_file_roll_back(file);
    self->has_deleted_rows = *file && akin_file_has_deleted_rows(*file);
    return AKIN_OK;
}

akin_status akin_save_row(akin_file *file, const akin_row *row, const void *vector, size_t bytes,
                          akin_error *err) {
    const akin_record *record = row->record;
    akin_file_row stored = {row->number, row->id, .vector = vector, .vector_size = bytes};
    if (record) {
        stored.text_id = record->id_size ? record->bytes : NULL;
        stored.text_id_size = record->id_size;
        stored.attributes = record->bytes + record->id_size;
        stored.attributes_size = record->attributes_size;
    }
    return akin_file_put(file, &stored, err);
}

akin_status akin_save_header(akin_file *file, const akin_spec *spec, const akin_view *view,
                             akin_error *err) {
    const akin_field *first = spec->fields.of;
    akin_file_header header = {first->dim,
                               first->metric,
                               first->type,
                               view->ids,
                               view->next_id,
                               view->next_number,
                               (int64_t)view->live->rows,
                               .host_rows = spec->host_rows};
    if (!akin_spec_is_plain(spec))
        header.fields = spec->fields;
    return akin_file_commit(file, &header, err);
}

/* Runs on a disk thread, and reads only what does not change while the commit runs. */
static akin_status write_batch(akin_task *task, akin_error *err) {
    saver *self = AKIN_CONTAINER(task, saver, write);
    akin_collection *collection = self->collection;
    size_t bytes = akin_stored_bytes(&collection->table);
    if (!collection->file)
        AKIN_TRY(akin_file_create(collection->resources->folder, collection->name,
                                  &collection->file, err));
    for (size_t i = 0; i < self->gone_count; i++)
        AKIN_TRY(akin_file_remove(collection->file, self->gone[i], err));
    for (size_t i = 0; i < self->put_count; i++)
        AKIN_TRY(
            akin_save_row(collection->file, self->put[i], self->vectors + i * bytes, bytes, err));
    if (!akin_view_diff_has_ended(&self->difference))
        return AKIN_OK;
    AKIN_TRY(akin_save_header(collection->file, &collection->spec, self->difference.new, err));
    self->has_deleted_rows = akin_file_has_deleted_rows(collection->file);
    return AKIN_OK;
}

static void gather(saver *self) {
    /* Saves that run together take smaller batches, so that they need little more memory than one.
     */
    size_t most = akin_ceil_div(akin_fetch_rows(&self->collection->table),
                                self->collection->resources->open_files.claims);
    size_t record_bytes = 0;
    self->put_count = self->gone_count = 0;
    for (size_t steps = 0;
         steps < BATCH_STEPS && self->put_count < most && self->gone_count < AKIN_JOB_ROWS &&
         record_bytes < BATCH_RECORD_BYTES && !akin_view_diff_has_ended(&self->difference);
         steps++) {
        const akin_row *put, *gone;
        akin_view_diff_step(&self->difference, &put, &gone);
        if (gone)
            self->gone[self->gone_count++] = gone->number;
        if (put) {
            record_bytes += akin_row_record_bytes(put);
            self->slots[self->put_count] = put->slot;
            self->put[self->put_count++] = put;
        }
    }
}

static void fail(saver *self, const akin_error *error) {
    const akin_collection *collection = self->collection;
    self->error = *error;
    akin_workers_submit(collection->resources->disk, collection->name, &self->write, roll_back,
                        end);
}

static void fetch_next(saver *self);

static void batch_written(akin_task *task) {
    saver *self = AKIN_CONTAINER(task, saver, write);
    if (task->error.status != AKIN_OK)
        fail(self, &task->error);
    else if (akin_view_diff_has_ended(&self->difference))
        end(task);
    else
        fetch_next(self);
}

static void write_fetched(akin_field_work *work, const akin_error *error) {
    saver *self = AKIN_CONTAINER(work, saver, fetching);
    const akin_collection *collection = self->collection;
    /* A drop queues the deletion of the file, and no write may be queued after that. */
    if (error || akin_check_writable(collection, &self->error) != AKIN_OK)
        fail(self, error ? error : &self->error);
    else
        akin_workers_submit(collection->resources->disk, collection->name, &self->write,
                            write_batch, batch_written);
}

static void fetch_next(saver *self) {
    akin_collection *collection = self->collection;
    gather(self);
    free(self->vectors);
    self->vectors = malloc(self->put_count * akin_stored_bytes(&collection->table) + 1);
    self->fetching = (akin_field_work){AKIN_FETCH_FIELDS, collection, self->slots, self->put_count,
                                       .fetch.output = self->vectors};
    if (self->vectors) /* A batch that only deletes has no field to fetch. */
        akin_field_work_start(&self->fetching, self->put_count ? collection->kinds : 0,
                              write_fetched);
    else
        fail(self, &no_memory);
}

void akin_save(akin_collection *collection, const akin_view *draft, akin_saved *done,
               void *context) {
    saver *self = malloc(sizeof *self);
    if (!self) {
        done(context, &no_memory, false);
        return;
    }
    memset(self, 0, offsetof(saver, put));
    self->collection = collection;
    self->done = done;
    self->context = context;
    self->difference = (akin_view_diff){.old = collection->view, .new = draft};
    fetch_next(self);
}
