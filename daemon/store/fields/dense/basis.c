/* A move takes a new centre, fits axes to each field that may gain by them, and then re-encodes the
 * rows. The engine's jobs and a worker's tasks take turns, each submitted when the last has ended.
 *
 * Only one collection fits at a time, which bounds the memory and the threads that fitting takes.
 * The others wait in a queue that holds no reference to them, so a drop does not wait its turn. */
#include "daemon/store/fields/dense/basis.h"

#include "daemon/engine/memory/rebasing.h"
#include "daemon/engine/memory/segments.h"
#include "daemon/store/fields/dense/axes.h"
#include "daemon/util/log.h"

#include <stdlib.h>

/* Axes from a smaller sample would suit it much better than they suit the other rows. */
enum { FIT_ROWS = 16384, LEAST_ROWS_PER_COLUMN = 8 };

static const char FITTING[] = "fitting";

typedef struct {
    union {
        akin_job job;
        akin_centre_job centre;
        akin_fetch_job fetch;
        akin_axes_job upload;
        akin_move_job step;
        akin_rebalance_job rebalancing;
    };
    akin_task task;
    akin_collection *collection;
    akin_view *sampled; /* Held while a job reads its slots. */
    akin_sample sample;
    bool is_stale; /* Whether the rows must be re-encoded even if they get no axes. */

    /* The rest is for the move whose turn it is to fit. */
    bool fits;
    float *centres;
    void *rows;
    uint32_t *slots; /* [FIT_ROWS] */
    size_t field, parts_done;
    akin_fit *fit;
    akin_axes axes;
} move;

static void move_if_due(akin_collection *collection);

static move *move_of(akin_job *job) {
    return AKIN_CONTAINER(job, move, job);
}

static void submit(move *self, void (*done)(akin_job *job)) {
    akin_engine_submit(self->collection->resources->engine, &self->job, done);
}

static akin_mask *hold_live_rows(move *self) {
    self->sampled = self->collection->view;
    self->sampled->references++;
    return self->sampled->live;
}

static void release_live_rows(move *self) {
    akin_view_release(self->sampled);
    akin_collection_clean_up(self->collection);
    self->sampled = NULL;
}

static bool may_gain_by_axes(const akin_collection *collection, size_t field) {
    const akin_layout *layout = &collection->table.layouts[field];
    return akin_fit_bytes(layout) &&
           collection->view->live->rows >=
               akin_max(FIT_ROWS, (size_t)LEAST_ROWS_PER_COLUMN * layout->dim);
}

/* Returns 0 if no field may gain by axes, or if memory is short, in which case a later commit tries
 * again. A fit must not get a write refused, so its memory is not counted. Instead it is small
 * beside memory.attributes, and that much is free when it begins. */
static size_t bytes_to_fit(const akin_collection *collection) {
    const akin_budget *budget = &collection->resources->budget;
    size_t most = 0;
    for (size_t i = 0; i < collection->table.field_count; i++)
        if (may_gain_by_axes(collection, i))
            most = akin_max(most, akin_fit_bytes(&collection->table.layouts[i]) + AKIN_FETCH_BYTES);
    return most <= budget->limit / 8 && akin_budget_spent(budget) + most <= budget->limit ? most
                                                                                          : 0;
}

/* ---- Re-encoding ---- */

/* A move may stop halfway: searches work with two bases, and the next move continues it. */
static void end_move(move *self, bool is_complete) {
    akin_collection *collection = self->collection;
    free(self);
    collection->basis.moving = false;
    collection->resources->reencoding--;
    if (is_complete)
        move_if_due(collection);
    akin_collection_release(collection);
}

static bool must_stop(const move *self) {
    return self->collection->dropped || self->collection->resources->stopping;
}

static void rebalance(move *self);

static void rebalanced(akin_job *job) {
    move *self = move_of(job);
    if (self->rebalancing.moved && !must_stop(self))
        rebalance(self);
    else
        end_move(self, !must_stop(self));
}

/* With the new basis, searches may do without the far codes, or need them again. */
static void rebalance(move *self) {
    self->rebalancing = (akin_rebalance_job){{.kind = &akin_rebalance_kind}, .moved = false};
    submit(self, rebalanced);
}

static void stepped(akin_job *job) {
    move *self = move_of(job);
    if (job->error.status != AKIN_OK || must_stop(self))
        end_move(self, false);
    else if (self->step.arrived &&
             akin_engine_memory(self->collection->resources->engine)->host_used)
        rebalance(self);
    else if (self->step.arrived)
        end_move(self, true);
    else
        submit(self, stepped);
}

void akin_basis_defer_fitting(akin_resources *resources) {
    resources->fitting.running = true;
}

void akin_basis_resume_fitting(akin_resources *resources) {
    resources->fitting.running = false;
    while (resources->fitting.waiting && !resources->fitting.running) {
        akin_collection *next = resources->fitting.waiting;
        akin_basis_forget(next);
        move_if_due(next);
    }
}

static void end_fitting(move *self, bool goes_on) {
    akin_resources *resources = self->collection->resources;
    bool had_the_turn = self->fits;
    akin_fit_free(self->fit);
    free(self->centres);
    free(self->rows);
    free(self->slots);
    if (goes_on && self->is_stale && !must_stop(self)) {
        self->step = (akin_move_job){{.kind = &akin_move_kind}, .table = &self->collection->table};
        submit(self, stepped);
    } else {
        end_move(self, goes_on && !must_stop(self));
    }
    if (had_the_turn)
        akin_basis_resume_fitting(resources);
}

/* ---- Fitting ---- */

static void fit_next_field(move *self);
static void fetch_part(move *self);

static move *move_of_task(akin_task *task) {
    return AKIN_CONTAINER(task, move, task);
}

/* A field whose fit has failed goes without axes, which costs only speed. */
static void end_field(move *self) {
    akin_fit_free(self->fit);
    self->fit = NULL;
    self->field++;
    fit_next_field(self);
}

static void uploaded(akin_job *job) {
    move *self = move_of(job);
    self->collection->basis.has_axes |= job->error.status == AKIN_OK;
    self->is_stale |= job->error.status == AKIN_OK;
    end_field(self);
}

static akin_status solve(akin_task *task, akin_error *err) {
    move *self = move_of_task(task);
    return akin_fit_solve(self->fit, &self->axes, err);
}

static void room_made(akin_job *job) {
    move *self = move_of(job);
    self->upload = (akin_axes_job){
        {.kind = &akin_axes_kind}, &self->collection->table, self->field, .axes = self->axes};
    submit(self, uploaded);
}

/* If rows have overflowed to the host, the card is full, so more must leave before the axes fit. */
static void solved(akin_task *task) {
    move *self = move_of_task(task);
    if (task->error.status != AKIN_OK || !self->axes.matrix) {
        end_field(self);
        return;
    }
    self->rebalancing =
        (akin_rebalance_job){{.kind = &akin_rebalance_kind}, .room = self->axes.bytes};
    submit(self, room_made);
}

static size_t parts_of_sample(const move *self) {
    size_t rows = akin_min(akin_fetch_rows(&self->collection->table), AKIN_SAMPLE_ROWS);
    return akin_ceil_div(FIT_ROWS, rows);
}

static akin_status add_part(akin_task *task, akin_error *err) {
    move *self = move_of_task(task);
    const akin_table *table = &self->collection->table;
    if (!self->fit)
        AKIN_TRY(akin_fit_new(&table->layouts[self->field],
                              self->centres + table->layouts[self->field].column_at, &self->fit,
                              err));
    const char *values = self->rows;
    for (const akin_layout *layout = table->layouts; layout < table->layouts + self->field;
         layout++)
        values += layout->dim * akin_type_size(layout->type);
    akin_fit_add(self->fit, values, akin_stored_bytes(table), self->sample.count);
    return AKIN_OK;
}

static void part_added(akin_task *task) {
    move *self = move_of_task(task);
    if (task->error.status != AKIN_OK || must_stop(self))
        end_field(self);
    else if (++self->parts_done < parts_of_sample(self))
        fetch_part(self);
    else
        akin_workers_submit(self->collection->resources->workers, FITTING, task, solve, solved);
}

static void part_fetched(akin_job *job) {
    move *self = move_of(job);
    release_live_rows(self);
    if (job->error.status != AKIN_OK)
        end_field(self);
    else
        akin_workers_submit(self->collection->resources->workers, FITTING, &self->task, add_part,
                            part_added);
}

/* Each part comes from the view of its own time, so fitting keeps no deleted rows in memory. */
static void fetch_part(move *self) {
    if (!may_gain_by_axes(self->collection, self->field)) {
        end_field(self);
        return;
    }
    akin_mask_sample(hold_live_rows(self), FIT_ROWS, self->slots);
    self->sample.count = 0;
    for (size_t i = self->parts_done; i < FIT_ROWS; i += parts_of_sample(self))
        self->sample.slots[self->sample.count++] = self->slots[i];
    self->fetch = (akin_fetch_job){{&akin_fetch_kind, .bulky = true},
                                   &self->collection->table,
                                   self->sample.slots,
                                   self->sample.count,
                                   self->rows};
    submit(self, part_fetched);
}

static void fit_next_field(move *self) {
    self->parts_done = 0;
    if (self->centres && self->field < self->collection->table.field_count && !must_stop(self))
        fetch_part(self);
    else
        end_fitting(self, true);
}

/* ---- Starting ---- */

static void centred(akin_job *job) {
    move *self = move_of(job);
    release_live_rows(self);
    self->is_stale |= self->centre.is_moving;
    if (job->error.status != AKIN_OK || self->centre.is_moving)
        end_fitting(self, job->error.status == AKIN_OK);
    else
        fit_next_field(self);
}

/* Without its memory, the fit is left out, and `centres` stays NULL. */
static void take_the_turn(move *self) {
    akin_resources *resources = self->collection->resources;
    self->fits = resources->fitting.running = true;
    self->rows = malloc(AKIN_FETCH_BYTES);
    self->slots = malloc(FIT_ROWS * sizeof *self->slots);
    if (self->rows && self->slots)
        self->centres = malloc(akin_table_pitch(&self->collection->table) * sizeof *self->centres);
}

static void wait_for_turn(akin_collection *collection) {
    akin_collection **link = &collection->resources->fitting.waiting;
    while (*link && *link != collection)
        link = &(*link)->basis.next_waiting;
    *link = collection;
}

/* A basis is stale when a quarter as many rows have changed as it was made for, or half as many if
 * it has axes, with which encoding is slower. So a row is re-encoded at most five times for that.
 *
 * Poor axes are replaced sooner. If the rows have not changed, or the axes are a replacement
 * already, then fitting cannot help, and the collection goes without until its basis is stale. */
static void move_if_due(akin_collection *collection) {
    const akin_basis_state *basis = &collection->basis;
    size_t rows = collection->view->live->rows;
    bool is_stale = basis->changes > basis->rows / (basis->has_axes ? 2 : 4);
    bool is_poor = !is_stale && basis->has_axes && collection->table.has_poor_axes;
    bool is_hopeless = is_poor && (basis->replaces_poor_axes || basis->changes == 0);
    size_t bytes = is_hopeless ? 0 : bytes_to_fit(collection);
    is_stale |= is_poor;
    if (basis->moving || collection->dropped || rows < AKIN_TILE_ROWS ||
        !(is_stale || (bytes && !basis->has_been_fitted)))
        return;
    if (bytes && collection->resources->fitting.running) {
        wait_for_turn(collection);
        return;
    }
    move *self = calloc(1, sizeof *self);
    if (!self)
        return; /* Only speed is at stake, and the next commit tries again. */
    akin_basis_forget(collection);
    self->collection = akin_collection_hold(collection);
    collection->resources->reencoding++;
    self->is_stale = is_stale;
    collection->basis = (akin_basis_state){
        .rows = is_stale ? rows : collection->basis.rows,
        .changes = is_stale ? 0 : collection->basis.changes,
        .moving = true,
        .has_been_fitted = bytes > 0 || is_hopeless,
        .replaces_poor_axes = is_poor,
    };
    if (is_poor)
        akin_log(AKIN_LOG_INFO, "the axes of \"%s\" do not suit its queries, so it %s",
                 collection->name, bytes ? "gets new ones" : "goes without");
    if (bytes)
        take_the_turn(self);
    hold_live_rows(self);
    akin_sample_view(self->sampled, &self->sample);
    self->centre = (akin_centre_job){
        {.kind = &akin_centre_kind}, &collection->table, &self->sample, .centres = self->centres};
    submit(self, centred);
}

void akin_basis_note_commit(const akin_field_work *encoded, size_t changes) {
    akin_collection *collection = encoded->collection;
    collection->basis.changes += changes;
    if (encoded->dense.encode.took_sample) {
        collection->basis.rows = collection->view->live->rows;
        collection->basis.changes = 0;
        collection->basis.has_been_fitted = collection->basis.has_axes = false;
    }
    move_if_due(collection);
}

void akin_basis_note_search(akin_collection *collection) {
    if (collection->table.has_poor_axes && !collection->dropped && !collection->resources->stopping)
        move_if_due(collection);
}

void akin_basis_forget(akin_collection *collection) {
    akin_collection **link = &collection->resources->fitting.waiting;
    while (*link && *link != collection)
        link = &(*link)->basis.next_waiting;
    if (*link)
        *link = collection->basis.next_waiting;
    collection->basis.next_waiting = NULL;
}
