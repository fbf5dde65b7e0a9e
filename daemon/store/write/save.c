#include "daemon/store/write/save.h"

#include <stdlib.h>

/* A batch is what one engine job fetches and one disk task writes. The next batch is fetched while
 * one is written, and the two share the memory of one job. Finding a batch's rows takes at most
 * BATCH_STEPS steps through the difference of the views. */
enum { BATCHES = 2, BATCH_ROWS = AKIN_JOB_ROWS / BATCHES, BATCH_STEPS = 4 * BATCH_ROWS };
#define BATCH_RECORD_BYTES (4 * AKIN_MIB / BATCHES)

/* A write of this much that at least doubles a collection puts all rows into a new file. That
 * writes no more than passing the new rows through the log, where SQLite slows down as the log
 * grows. */
#define LEAST_BYTES_TO_START_OVER (16 * AKIN_MIB)

static const akin_view no_rows;
static const akin_error no_memory = {AKIN_EXHAUSTED, false, "no memory to save a write"};

typedef struct saver saver;

typedef struct {
    saver *saver;
    akin_task write;
    bool is_last;
    size_t put_count, gone_count;
    char *vectors;
    const akin_row *put[BATCH_ROWS];
    int64_t gone[BATCH_ROWS];
} batch;

/* Each batch goes through fetch_next, write_fetched, write_batch and batch_written. After each of
 * the slow steps, advance starts what can be started, or ends the save. */
struct saver {
    akin_collection *collection;
    akin_saved *done;
    void *context;
    akin_view_diff difference;
    akin_error error;    /* The first failure. Its status is AKIN_OK until there is one. */
    size_t begun, ended; /* These count batches. */
    bool is_fetching, has_begun_last;
    akin_field_work fetching;
    akin_task rollback;
    /* Until the save ends, only its disk tasks use these. */
    bool must_start_over, has_deleted_rows, write_has_failed;

    uint32_t slots[BATCH_ROWS];
    batch batches[BATCHES];
};

static void end(saver *self) {
    self->done(self->context, self->error.status != AKIN_OK ? &self->error : NULL,
               self->has_deleted_rows);
    free(self);
}

static void rolled_back(akin_task *task) {
    end(AKIN_CONTAINER(task, saver, rollback));
}

static akin_status roll_back(akin_task *task, akin_error *err) {
    (void)err;
    saver *self = AKIN_CONTAINER(task, saver, rollback);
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

static akin_status write_rows(const batch *rows, akin_error *err) {
    saver *self = rows->saver;
    akin_collection *collection = self->collection;
    size_t bytes = akin_stored_bytes(&collection->table);
    if (!collection->file)
        AKIN_TRY(akin_file_create(collection->resources->folder, collection->name,
                                  &collection->file, err));
    else if (self->must_start_over)
        AKIN_TRY(akin_file_start_over(&collection->file, err));
    self->must_start_over = false;
    for (size_t i = 0; i < rows->gone_count; i++)
        AKIN_TRY(akin_file_remove(collection->file, rows->gone[i], err));
    for (size_t i = 0; i < rows->put_count; i++)
        AKIN_TRY(
            akin_save_row(collection->file, rows->put[i], rows->vectors + i * bytes, bytes, err));
    if (!rows->is_last)
        return AKIN_OK;
    AKIN_TRY(akin_save_header(collection->file, &collection->spec, self->difference.new, err));
    self->has_deleted_rows = akin_file_has_deleted_rows(collection->file);
    return AKIN_OK;
}

/* Runs on a disk thread, and reads only what does not change while the commit runs. A batch that
 * was queued behind a failed one is skipped, since it might commit the rest without those rows. */
static akin_status write_batch(akin_task *task, akin_error *err) {
    const batch *rows = AKIN_CONTAINER(task, batch, write);
    if (rows->saver->write_has_failed)
        return AKIN_OK;
    akin_status status = write_rows(rows, err);
    rows->saver->write_has_failed = status != AKIN_OK;
    return status;
}

static void gather(saver *self, batch *rows) {
    /* Saves that run together take smaller batches, so that they need little more memory than one.
     */
    size_t most = akin_ceil_div(akin_fetch_rows(&self->collection->table),
                                BATCHES * self->collection->resources->open_files.claims);
    size_t record_bytes = 0;
    rows->saver = self;
    rows->put_count = rows->gone_count = 0;
    for (size_t steps = 0;
         steps < BATCH_STEPS && rows->put_count < most && rows->gone_count < BATCH_ROWS &&
         record_bytes < BATCH_RECORD_BYTES && !akin_view_diff_has_ended(&self->difference);
         steps++) {
        const akin_row *put, *gone;
        akin_view_diff_step(&self->difference, &put, &gone);
        if (gone)
            rows->gone[rows->gone_count++] = gone->number;
        if (put) {
            record_bytes += akin_row_record_bytes(put);
            self->slots[rows->put_count] = put->slot;
            rows->put[rows->put_count++] = put;
        }
    }
    self->has_begun_last = rows->is_last = akin_view_diff_has_ended(&self->difference);
}

static void advance(saver *self);

static void end_batch(batch *rows, const akin_error *outcome) {
    saver *self = rows->saver;
    if (self->error.status == AKIN_OK && outcome->status != AKIN_OK)
        self->error = *outcome;
    free(rows->vectors);
    self->ended++;
    advance(self);
}

static void batch_written(akin_task *task) {
    end_batch(AKIN_CONTAINER(task, batch, write), &task->error);
}

static void write_fetched(akin_field_work *work, const akin_error *error) {
    saver *self = AKIN_CONTAINER(work, saver, fetching);
    const akin_collection *collection = self->collection;
    batch *rows = &self->batches[(self->begun - 1) % BATCHES];
    akin_error refusal;
    self->is_fetching = false;
    /* A drop queues the deletion of the file, and no write may be queued after that. */
    if (error || akin_check_writable(collection, &refusal) != AKIN_OK) {
        end_batch(rows, error ? error : &refusal);
        return;
    }
    akin_workers_submit(collection->resources->disk, collection->name, &rows->write, write_batch,
                        batch_written);
    advance(self);
}

static void fetch_next(saver *self) {
    akin_collection *collection = self->collection;
    batch *rows = &self->batches[self->begun++ % BATCHES];
    gather(self, rows);
    rows->vectors = malloc(rows->put_count * akin_stored_bytes(&collection->table) + 1);
    if (!rows->vectors) {
        end_batch(rows, &no_memory);
        return;
    }
    self->is_fetching = true;
    self->fetching = (akin_field_work){AKIN_FETCH_FIELDS, collection, self->slots, rows->put_count,
                                       .fetch.output = rows->vectors};
    /* A batch that only deletes has no field to fetch. */
    akin_field_work_start(&self->fetching, rows->put_count ? collection->kinds : 0, write_fetched);
}

static void advance(saver *self) {
    const akin_collection *collection = self->collection;
    bool has_failed = self->error.status != AKIN_OK;
    if (!has_failed && !self->has_begun_last) {
        if (!self->is_fetching && self->begun - self->ended < BATCHES)
            fetch_next(self);
    } else if (self->begun == self->ended && has_failed) {
        akin_workers_submit(collection->resources->disk, collection->name, &self->rollback,
                            roll_back, rolled_back);
    } else if (self->begun == self->ended) {
        end(self);
    }
}

void akin_save(akin_collection *collection, const akin_view *draft, akin_saved *done,
               void *context) {
    saver *self = malloc(sizeof *self);
    if (!self) {
        done(context, &no_memory, false);
        return;
    }
    memset(self, 0, offsetof(saver, slots));
    self->collection = collection;
    self->done = done;
    self->context = context;
    size_t rows = collection->view->live->rows,
           gained = draft->live->rows - akin_min(rows, draft->live->rows);
    self->must_start_over = gained >= rows && gained * akin_stored_bytes(&collection->table) >=
                                                  LEAST_BYTES_TO_START_OVER;
    self->difference =
        (akin_view_diff){.old = self->must_start_over ? &no_rows : collection->view, .new = draft};
    fetch_next(self);
}
