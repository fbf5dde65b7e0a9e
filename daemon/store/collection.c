#include "daemon/store/collection.h"

#include "protocol/requests.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Serials follow the clock, so that a restarted daemon does not give the same ones again. */
static uint64_t next_serial(akin_resources *resources) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t microseconds = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    return resources->last_serial = akin_max(resources->last_serial + 1, microseconds);
}

akin_status akin_collection_new(akin_resources *resources, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err) {
    if (spec->fields.of[0].dim == 0)
        return akin_fail(err, AKIN_INVALID,
                         "creating \"%s\" needs its dimension, \"dim\", or its \"fields\"", name);
    const akin_memory *memory = akin_engine_memory(resources->engine);
    /* Without a GPU, rows are in host memory anyway. */
    if (spec->host_rows && !memory->host_limit && memory->backend->ops->allocate_host)
        return akin_fail(err, AKIN_LIMIT,
                         "\"%s\" is to keep its rows in host memory, but akind may use none for "
                         "that; set memory.host_limit",
                         name);
    akin_collection *self = calloc(1, sizeof *self);
    if (!self || akin_view_draft(&self->pool, NULL, &self->view, NULL) != AKIN_OK) {
        free(self);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a collection");
    }
    akin_view_seal(self->view);
    snprintf(self->name, sizeof self->name, "%s", name);
    self->serial = next_serial(resources);
    self->spec = *spec;
    self->spec.durability = spec->durability ? spec->durability : AKIN_DURABLE;
    akin_spec_fill_in(&self->spec, AKIN_DEFAULT_METRIC, AKIN_DEFAULT_TYPE);
    self->resources = resources;
    self->references = 1;
    self->pool.budget = self->pool.slots.budget = self->filter_cache.budget = &resources->budget;
    self->pool.slots.fields = spec->fields.count;
    for (size_t i = 0; i < spec->fields.count; i++)
        self->kinds |= 1u << spec->fields.of[i].kind;
    for (unsigned kinds = self->kinds; kinds;)
        akin_next_kind(&kinds)->lay_out(self);
    TAILQ_INIT(&self->commits.queue);
    akin_index_init(&self->index);
    resources->collections++;
    *out = self;
    return AKIN_OK;
}

akin_collection *akin_collection_hold(akin_collection *collection) {
    collection->references++;
    return collection;
}

static void free_collection(akin_collection *self) {
    akin_free_listener *waiter = self->on_freed;
    akin_index_destroy(&self->index, self->pool.budget);
    akin_slots_destroy(&self->pool.slots);
    self->resources->collections--;
    free(self);
    if (waiter)
        waiter->done(waiter);
}

static akin_status close_file(akin_task *task, akin_error *err) {
    (void)err;
    akin_file_close(AKIN_CONTAINER(task, akin_collection, cleanup.close)->file);
    return AKIN_OK;
}

static void file_closed(akin_task *task) {
    free_collection(AKIN_CONTAINER(task, akin_collection, cleanup.close));
}

/* The count falls to zero in two rounds. The first releases the view, and the cleanup that this
 * starts takes references of its own. The second, when that cleanup has ended, frees the
 * collection. */
void akin_collection_release(akin_collection *collection) {
    if (!collection)
        return;
    if (collection->references == 1 && collection->view) {
        for (unsigned kinds = collection->kinds; kinds;)
            akin_next_kind(&kinds)->close(collection);
        akin_filter_cache_clear(&collection->filter_cache);
        akin_view_release(collection->view);
        collection->view = NULL;
        akin_collection_clean_up(collection);
    }
    if (--collection->references)
        return;
    akin_open_files_forget(&collection->resources->open_files, collection);
    if (collection->file)
        akin_workers_submit(collection->resources->disk, collection->name,
                            &collection->cleanup.close, close_file, file_closed);
    else
        free_collection(collection);
}

akin_status akin_check_writable(const akin_collection *collection, akin_error *err) {
    if (collection->resources->stopping)
        return akin_fail(err, AKIN_UNAVAILABLE, "akind is stopping; nothing was stored");
    if (collection->replaced) {
        akin_error_set(err, AKIN_CANCELLED,
                       "\"%s\" was replaced by another collection during this write; nothing was "
                       "stored",
                       collection->name);
        err->retryable = true;
        return AKIN_CANCELLED;
    }
    if (collection->dropped)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "\"%s\" was dropped during this write; nothing was stored",
                         collection->name);
    return AKIN_OK;
}

static size_t segments_for(const akin_collection *self, size_t slots) {
    return akin_ceil_div(slots, akin_segment_slots(&self->table.layout));
}

size_t akin_collection_segments(const akin_collection *collection) {
    return segments_for(collection, collection->pool.slots.end);
}

double akin_collection_share(const akin_collection *collection, size_t slots) {
    const akin_memory *memory = akin_engine_memory(collection->resources->engine);
    const akin_layout *layout = &collection->table.layout;
    double segments = (double)slots / (double)akin_segment_slots(layout);
    return segments * layout->segment_bytes / (double)memory->backend->memory_limit;
}

static void trimmed(akin_job *job);

static void trim(akin_collection *self) {
    self->cleanup.allocated_slots = self->pool.slots.end;
    self->cleanup.trim = (akin_trim_job){
        {.kind = &akin_trim_kind}, &self->table, self->cleanup.allocated_slots, false};
    akin_engine_submit(self->resources->engine, &self->cleanup.trim.job, trimmed);
}

static bool has_spare_segments(const akin_collection *self) {
    return akin_collection_segments(self) < segments_for(self, self->cleanup.allocated_slots);
}

static void trimmed(akin_job *job) {
    akin_collection *self = AKIN_CONTAINER(job, akin_collection, cleanup.trim.job);
    self->cleanup.trimming = !self->cleanup.trim.finished || has_spare_segments(self);
    if (self->cleanup.trimming) {
        trim(self);
        return;
    }
    akin_resources_rebalance(self->resources);
    akin_collection_release(self);
}

static bool sweep(akin_loop_task *loop_task) {
    akin_collection *self = AKIN_CONTAINER(loop_task, akin_collection, cleanup.sweep);
    akin_collection_clean_up(self);
    if (self->pool.dead)
        return true;
    self->cleanup.sweeping = false;
    self->resources->memory_waiters.sweeps--;
    akin_collection_release(self);
    return false;
}

void akin_collection_clean_up(akin_collection *collection) {
    akin_page_pool_free_some(&collection->pool);
    if (collection->pool.dead && !collection->cleanup.sweeping) {
        collection->cleanup.sweeping = true;
        collection->resources->memory_waiters.sweeps++;
        akin_loop_tasks_add(&akin_collection_hold(collection)->resources->loop_tasks,
                            &collection->cleanup.sweep, sweep);
    }
    if (has_spare_segments(collection) && !collection->cleanup.trimming) {
        collection->cleanup.trimming = true;
        trim(akin_collection_hold(collection));
    }
}

akin_snapshot akin_snapshot_take(akin_collection *collection) {
    collection->readers++;
    collection->view->references++;
    return (akin_snapshot){akin_collection_hold(collection), collection->view};
}

size_t akin_snapshot_stale_rows(const akin_snapshot *snapshot) {
    const akin_collection *collection = snapshot->collection;
    return collection->dropped ? snapshot->view->live->rows
                               : akin_view_rows_replaced(snapshot->view, collection->view);
}

void akin_snapshot_release(akin_snapshot *snapshot) {
    if (!snapshot->collection)
        return;
    snapshot->collection->readers--;
    akin_view_release(snapshot->view);
    akin_collection_clean_up(snapshot->collection);
    akin_collection_release(snapshot->collection);
    *snapshot = (akin_snapshot){0};
}
