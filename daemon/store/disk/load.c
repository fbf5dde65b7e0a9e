#include "daemon/store/disk/load.h"

#include "daemon/store/disk/upload.h"
#include "daemon/store/write/transaction.h"
#include "daemon/util/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* A disk thread fills one batch while the engine stores the other. */
typedef struct {
    akin_loading *loading;
    akin_step step;
    bool in_use;
    char vectors[AKIN_UPLOAD_BYTES];
} batch;

struct akin_loading {
    akin_catalog *catalog;
    akin_name_list names;
    size_t current;
    akin_error fatal;
    size_t largest_segment; /* In bytes of full rows, over the collections so far. */

    /* Set if this loads one collection again, while the others are served. */
    akin_accepted_loss *loss;
    akin_unserved *unserved;
    akin_private_load *private_load; /* Set if this loads a file that is being restored. */

    /* The rest describes the collection that is being loaded. */
    akin_task task;
    akin_file *file;
    akin_file_header header;
    /* Borrowed from the write, and after its commit from the catalog. */
    akin_collection *collection;
    akin_transaction *write; /* NULL once it has been committed or aborted. */
    batch *filling;          /* The batch that a disk thread is filling, or NULL. */
    akin_error error;
    batch batches[2];
};

static void open_next(akin_loading *self);
static void pump(akin_loading *self);

static akin_resources *resources_of(const akin_loading *self) {
    return self->catalog->resources;
}

static const char *name_of(const akin_loading *self) {
    if (self->private_load)
        return self->private_load->name;
    return self->unserved ? self->unserved->name : self->names.entries[self->current]->d_name;
}

/* Tasks are queued under the collection's name, so that only one thread uses its file at a time. */
static void submit(akin_loading *self, akin_status (*run)(akin_task *task, akin_error *err),
                   void (*done)(akin_task *task)) {
    akin_workers_submit(resources_of(self)->disk, name_of(self), &self->task, run, done);
}

static akin_status end_file(akin_task *task, akin_error *err) {
    (void)err;
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    if (self->error.status == AKIN_OK) {
        akin_file_accept(self->file);
        return AKIN_OK;
    }
    akin_file_close(self->file);
    if (!self->private_load)
        akin_loss_report(resources_of(self)->folder, name_of(self), &self->error);
    return AKIN_OK;
}

/* Returns whether the collection exists but cannot be served. */
static bool has_failed(const akin_loading *self) {
    return self->error.status != AKIN_OK && self->error.status != AKIN_NOT_FOUND;
}

static void report_failure(akin_loading *self) {
    const char *name = name_of(self);
    if (self->error.status == AKIN_EXHAUSTED || self->error.status == AKIN_LIMIT)
        akin_error_set(&self->error, self->error.status,
                       "it did not fit when akind %s, so make room and restart, or move "
                       "its files away. The cause was: %s",
                       self->loss ? "loaded it" : "started", self->error.message);
    akin_log_event(AKIN_LOG_ERROR, (akin_event){"unserved", name, self->error.status, NULL},
                   "\"%s\" is not served: %s", name, self->error.message);
}

static void end_acceptance(akin_loading *self) {
    self->unserved->loading = false;
    self->loss->served = self->error.status == AKIN_OK;
    if (!has_failed(self))
        akin_catalog_remove_unserved(self->catalog, self->unserved);
    self->loss->done(self->loss, has_failed(self) ? &self->error : NULL);
    free(self);
}

static void file_ended(akin_task *task) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    bool is_unserved = has_failed(self) && !resources_of(self)->stopping;
    if (self->error.status == AKIN_OK)
        self->collection->file = self->file;
    if (self->private_load) {
        self->private_load->done(self->private_load,
                                 self->error.status == AKIN_OK ? NULL : &self->error);
        free(self);
        return;
    }
    if (is_unserved)
        report_failure(self);
    if (self->loss) {
        self->unserved->why = self->error;
        end_acceptance(self);
        return;
    }
    if (is_unserved)
        akin_catalog_add_unserved(self->catalog, name_of(self), &self->error, &self->fatal);
    self->current++;
    open_next(self);
}

static void record_error(akin_loading *self, const akin_error *error) {
    if (error && self->error.status == AKIN_OK)
        self->error = *error;
}

static size_t batch_rows(const akin_file_header *header) {
    size_t most = akin_min(AKIN_JOB_ROWS, AKIN_UPLOAD_BYTES / akin_file_vector_size(header));
    return akin_min(most, (size_t)header->rows + 1);
}

/* Divides a batch's buffer into an array for each field's values, and then one for each presence
 * flag that the file has. That is also the order within a stored row. */
static akin_vectors lay_out(const akin_loading *self, const char *buffer) {
    const akin_field_list *fields = &self->collection->spec.fields;
    size_t rows = batch_rows(&self->header), end = akin_field_offset(fields, fields->count);
    akin_vectors vectors = {.count = fields->count};
    for (size_t i = 0; i < fields->count; i++) {
        vectors.of[i] = (akin_input){fields->of[i].type, 0, fields->of[i].dim,
                                     akin_on_host(buffer + rows * akin_field_offset(fields, i))};
        if (i < self->header.fields.count)
            vectors.present[i] = (const uint8_t *)buffer + rows * (end + i);
    }
    return vectors;
}

static void copy_vectors(const akin_vectors *to, size_t row, const uint8_t *from) {
    for (size_t i = 0; i < to->count; i++) {
        size_t bytes = akin_input_row_bytes(&to->of[i]);
        memcpy(akin_address(akin_buffer_at(to->of[i].values, row * bytes)), from, bytes);
        from += bytes;
    }
    for (size_t i = 0; i < to->count && to->present[i]; i++)
        ((uint8_t *)to->present[i])[row] = from[i];
}

static akin_status add_row(batch *to, const akin_file_row *row, akin_budget *budget,
                           akin_error *err) {
    akin_change *change = to->step.change;
    akin_datum id =
        row->text_id ? (akin_datum){AKIN_TEXT, (uint32_t)row->text_id_size, .bytes = row->text_id}
                     : (akin_datum){AKIN_INTEGER, .integer = row->id};
    copy_vectors(&to->step.vectors, change->count, row->vector);
    change->rows[change->count].number = row->number;
    return akin_row_init(&change->rows[change->count++], &id, row->attributes, row->attributes_size,
                         budget, akin_change_budget_use(change->kind), err);
}

static akin_status read_batch(akin_task *task, akin_error *err) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    akin_budget *budget = &resources_of(self)->budget;
    akin_step *step = &self->filling->step;
    size_t most = batch_rows(&self->header);
    AKIN_TRY(akin_change_new(self->private_load ? AKIN_RESTORE_ROWS : AKIN_LOAD_ROWS, most, budget,
                             &step->change, err));
    step->change->ids = self->header.ids;
    for (step->change->count = 0; step->change->count < most && !step->commits;) {
        akin_file_row row;
        AKIN_TRY(akin_file_read(self->file, &row, err));
        step->commits = row.vector == NULL;
        if (row.vector)
            AKIN_TRY(add_row(self->filling, &row, budget, err));
    }
    step->vectors.rows = step->change->count;
    return AKIN_OK;
}

static void batch_stored(akin_step *step, const akin_error *error) {
    batch *b = AKIN_CONTAINER(step, batch, step);
    b->in_use = false;
    record_error(b->loading, error);
    pump(b->loading);
}

static void batch_read(akin_task *task) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    akin_step *step = &self->filling->step;
    akin_transaction *write = self->write;
    self->filling = NULL;
    record_error(self, &task->error);
    record_error(self, self->private_load ? self->private_load->cancellation : NULL);
    if (self->error.status != AKIN_OK) {
        akin_change_free(step->change, &resources_of(self)->budget);
        batch_stored(step, NULL);
        return;
    }
    self->write = step->commits ? NULL : write;
    if (self->write)
        pump(self);
    akin_transaction_run(write, step);
}

/* Reads the next batch if there is room for it, or ends the file if nothing is left to do. */
static void pump(akin_loading *self) {
    if (self->filling)
        return;
    batch *spare = &self->batches[self->batches[0].in_use];
    if (self->write && self->error.status == AKIN_OK) {
        if (spare->in_use)
            return;
        spare->loading = self;
        spare->in_use = true;
        spare->step = (akin_step){.vectors = lay_out(self, spare->vectors),
                                  .loaded_header = &self->header,
                                  .done = batch_stored};
        self->filling = spare;
        submit(self, read_batch, batch_read);
    } else if (!self->batches[0].in_use && !self->batches[1].in_use) {
        if (self->write)
            akin_transaction_abort(self->write);
        self->write = NULL;
        submit(self, end_file, file_ended);
    }
}

static akin_status open_file(akin_task *task, akin_error *err) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    self->file = NULL;
    const char *folder =
        self->private_load ? self->private_load->folder : resources_of(self)->folder;
    return akin_file_open(folder, name_of(self), &self->header, &self->file, err);
}

/* What fitted when it was stored must fit again, though its rows may now take more memory or be
 * placed in another order. So loading may pass memory.limit by a tenth, or go up to the back end's
 * own load_limit, and may pass memory.host_limit by one segment. The limits are not lifted
 * altogether, because main memory never refuses an allocation: a store that is far too large would
 * get the daemon killed at every start, where it should be reported as not served. */
static void relax_limits(akin_loading *self) {
    akin_engine *engine = resources_of(self)->engine;
    const akin_backend *backend = akin_engine_memory(engine)->backend;
    size_t limit = backend->memory_limit, most = akin_max(limit + limit / 10, backend->load_limit);
    self->largest_segment = akin_max(self->largest_segment, self->collection->table.rows_bytes);
    akin_engine_allow(engine, most - limit, self->largest_segment);
}

static akin_status begin_write(akin_loading *self, akin_error *err) {
    const akin_file_header *header = &self->header;
    akin_spec spec = {header->fields, AKIN_DURABLE, header->host_rows};
    if (!header->fields.count)
        spec.fields = akin_plain_fields(header->dim, header->metric, header->type);
    if (self->unserved)
        self->unserved->allows_loader = true;
    akin_status status =
        akin_transaction_begin(self->catalog, name_of(self), &spec, &self->write, err);
    if (self->unserved)
        self->unserved->allows_loader = false;
    AKIN_TRY(status);
    self->collection = (akin_collection *)akin_transaction_target(self->write);
    /* The limits stay as they are while clients are served, or their writes would pass them too. */
    if (!self->loss && !self->private_load)
        relax_limits(self);
    return AKIN_OK;
}

static void file_opened(akin_task *task) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    self->error = task->error;
    if (self->error.status == AKIN_OK)
        begin_write(self, &self->error);
    pump(self);
}

static void open_next(akin_loading *self) {
    if (resources_of(self)->stopping || self->fatal.status != AKIN_OK)
        self->current = self->names.count;
    if (self->current < self->names.count)
        submit(self, open_file, file_opened);
}

akin_status akin_loading_start(akin_catalog *catalog, akin_loading **out, akin_error *err) {
    akin_loading *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load collections");
    self->catalog = catalog;
    akin_uploads_remove(catalog->resources->folder);
    akin_status status = akin_folder_list(catalog->resources->folder, &self->names, err);
    if (status != AKIN_OK) {
        free(self);
        return status;
    }
    open_next(self);
    *out = self;
    return AKIN_OK;
}

bool akin_loading_has_ended(const akin_loading *loading) {
    return loading->current == loading->names.count;
}

akin_status akin_loading_finish(akin_loading *loading, akin_error *err) {
    akin_status status = loading->fatal.status;
    if (status != AKIN_OK)
        *err = loading->fatal;
    akin_engine_allow(resources_of(loading)->engine, 0, 0);
    akin_name_list_free(&loading->names);
    free(loading);
    return status;
}

static akin_status accept_loss(akin_task *task, akin_error *err) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    return akin_loss_accept(resources_of(self)->folder, name_of(self), &self->loss->commits, err);
}

static void loss_accepted(akin_task *task) {
    akin_loading *self = AKIN_CONTAINER(task, akin_loading, task);
    const char *name = name_of(self);
    self->error = task->error;
    if (self->error.status != AKIN_OK) {
        end_acceptance(self);
        return;
    }
    akin_log_event(AKIN_LOG_WARNING, (akin_event){"loss_accepted", name, AKIN_OK, NULL},
                   "\"%s\" has lost %" PRId64 " of its commits, and that has been accepted", name,
                   self->loss->commits);
    submit(self, open_file, file_opened);
}

akin_status akin_load_despite_loss(akin_catalog *catalog, const char *name,
                                   akin_accepted_loss *loss, akin_error *err) {
    akin_collection *served;
    akin_unserved *unserved = akin_catalog_find_unserved(catalog, name);
    if (!unserved || unserved->loading) {
        AKIN_TRY(akin_catalog_find(catalog, name, &served, err));
        return akin_fail(err, AKIN_INVALID, "\"%s\" is served, and has no loss to accept", name);
    }
    akin_loading *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load \"%s\"", name);
    self->catalog = catalog;
    self->loss = loss;
    self->unserved = unserved;
    unserved->loading = true;
    submit(self, accept_loss, loss_accepted);
    return AKIN_OK;
}

akin_status akin_load_privately(akin_catalog *catalog, akin_private_load *load, akin_error *err) {
    akin_loading *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load \"%s\"", load->name);
    self->catalog = catalog;
    self->private_load = load;
    akin_workers_submit(catalog->resources->disk, load->name, &self->task, open_file, file_opened);
    return AKIN_OK;
}
