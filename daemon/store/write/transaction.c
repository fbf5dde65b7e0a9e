#include "daemon/store/write/transaction.h"

#include <stdlib.h>

struct akin_transaction {
    akin_catalog *catalog;
    akin_collection *collection;
    akin_error error; /* The first failure, which every later step repeats. */
    bool closed;      /* No more steps will come. */
    bool busy;        /* A job is in flight, or advance() is on the stack. */
    akin_step *first, *last;
    size_t rows_given, attribute_bytes;

    akin_pending_write pending; /* Collects the changes of the steps that have begun. */
    akin_change *last_change;
    bool has_ids, lacks_ids, needs_rows, submitted;
    akin_field_work storing;
    akin_loop_task pause;
    akin_memory_waiter waiter;
    double idle_since; /* When its last step ended. */
};

static void advance(akin_transaction *self);

void akin_transaction_fail(akin_transaction *transaction, const akin_error *error) {
    if (transaction->error.status == AKIN_OK)
        transaction->error = *error;
}

static void resume(akin_transaction *self, const akin_error *error) {
    if (error && error->status != AKIN_OK)
        akin_transaction_fail(self, error);
    self->busy = false;
    advance(self);
}

void akin_transaction_supply(akin_transaction *transaction, const akin_error *error) {
    resume(transaction, error);
}

static akin_memory_waiters *waiters_of(const akin_transaction *self) {
    return &self->collection->resources->memory_waiters;
}

static void store_again(akin_memory_waiter *waiter) {
    resume(AKIN_CONTAINER(waiter, akin_transaction, waiter), NULL);
}

/* A write that waits for memory releases its latest slots, because the memory that it gets may be
 * in lower ones. */
static void give_back_slots(akin_transaction *self) {
    akin_change *change = self->last_change;
    change->stored -= self->storing.count;
    for (size_t i = 0; i < self->storing.count; i++)
        akin_slots_release(&self->collection->pool.slots, change->rows[change->stored + i].slot);
    akin_collection_clean_up(self->collection);
}

static void stored(akin_field_work *work, const akin_error *error) {
    static const akin_error left = {AKIN_CANCELLED, true,
                                    "the client left before its vectors were read"};
    akin_transaction *self = AKIN_CONTAINER(work, akin_transaction, storing);
    const akin_step *step = self->first;
    free((void *)work->slots);
    if (error && self->error.status == AKIN_OK &&
        akin_wait_for_memory(waiters_of(self), &self->waiter, error, store_again))
        give_back_slots(self);
    else if (step->vectors_may_have_changed && step->vectors_may_have_changed(step))
        resume(self, &left);
    else
        resume(self, error);
}

static bool wait_for_sweep(akin_loop_task *loop_task) {
    akin_transaction *self = AKIN_CONTAINER(loop_task, akin_transaction, pause);
    akin_collection_clean_up(self->collection);
    if (self->collection->pool.dead)
        return true;
    resume(self, NULL);
    return false;
}

static akin_status store_next(akin_transaction *self, akin_step *step) {
    akin_collection *collection = self->collection;
    akin_change *change = self->last_change;
    /* Dead pages are freed first, since their slots may be the only free memory. */
    if (collection->pool.dead) {
        akin_loop_tasks_add(&collection->resources->loop_tasks, &self->pause, wait_for_sweep);
        return AKIN_OK;
    }
    const akin_vectors *vectors = &step->vectors;
    size_t first = change->stored - step->first_vector;
    if (first == vectors->rows) {
        step->first_vector = change->stored;
        step->produce(step); /* This may free both the step and the transaction. */
        return AKIN_OK;
    }
    size_t count = akin_min(vectors->rows - first, akin_store_rows(vectors));
    uint32_t *slots = malloc(count * sizeof *slots);
    if (!slots)
        return akin_fail(&self->error, AKIN_EXHAUSTED, "no memory to check %zu rows", count);
    akin_error error;
    if (akin_slots_take(&collection->pool.slots, count, akin_change_budget_use(change->kind), slots,
                        &error) != AKIN_OK) {
        free(slots);
        if (!akin_wait_for_memory(waiters_of(self), &self->waiter, &error, store_again))
            self->error = error;
        return self->error.status;
    }
    collection->cleanup.allocated_slots =
        akin_max(collection->cleanup.allocated_slots, collection->pool.slots.end);
    size_t number = self->pending.rows - change->count + change->stored;
    self->storing = (akin_field_work){AKIN_STORE_FIELDS, collection, slots, count,
                                      .store = {vectors, first, number}};
    /* Kept fields count as present until the commit has looked at the rows that they come from. */
    unsigned kept = change->kind == AKIN_REPLACE_VECTORS ? change->kept_fields : 0;
    for (size_t i = 0; i < count; i++) {
        change->rows[change->stored++].slot = slots[i];
        akin_slots_set_fields(&collection->pool.slots, slots[i],
                              kept | akin_vectors_fields(vectors, first + i));
    }
    akin_field_work_start(&self->storing, collection->kinds, stored); /* This too may free them. */
    return AKIN_OK;
}

/* Makes the checks that are possible before any vector is stored. */
static akin_status check_change(akin_transaction *self, const akin_vectors *vectors) {
    const akin_collection *collection = self->collection;
    akin_change *change = self->last_change;
    AKIN_TRY(akin_spec_check_vectors(collection->name, &collection->spec, vectors, "vectors",
                                     &self->error));
    change->kept_fields = change->kind == AKIN_REPLACE_VECTORS ? 0 : vectors->kept;
    for (size_t field = 0; field < collection->spec.fields.count; field++)
        change->kept_fields |= (unsigned)!vectors->of[field].dim << field;
    if (change->count == 0 || change->where)
        return AKIN_OK;
    if (akin_change_adds_rows(change))
        *(change->ids ? &self->has_ids : &self->lacks_ids) = true;
    if (self->has_ids && self->lacks_ids)
        return akin_fail(&self->error, AKIN_INVALID,
                         "some rows of this write have ids and others have none; give them to all "
                         "or to none");
    return akin_check_id_kind(collection->name, collection->view, change->ids, &self->error);
}

static void commit_again(akin_memory_waiter *waiter) {
    akin_transaction *self = AKIN_CONTAINER(waiter, akin_transaction, waiter);
    akin_commit(self->collection, &self->pending);
}

static void committed(akin_pending_write *pending, const akin_error *error) {
    akin_transaction *self = AKIN_CONTAINER(pending, akin_transaction, pending);
    if (error && self->error.status == AKIN_OK &&
        akin_wait_for_memory(waiters_of(self), &self->waiter, error, commit_again))
        return;
    self->first->result = pending->result;
    resume(self, error);
}

/* Does the step's next piece of work. Returns true if it now waits for a callback, and false if it
 * has ended. */
static bool work_on(akin_transaction *self, akin_step *step) {
    akin_change *fresh = step->change;
    if (fresh) {
        *(self->last_change ? &self->last_change->next : &self->pending.changes) = fresh;
        self->last_change = fresh;
        self->pending.rows += fresh->count;
        self->attribute_bytes += fresh->bytes;
        self->needs_rows |= step->needs_rows;
        step->change = NULL;
    }
    if (self->error.status != AKIN_OK || self->submitted ||
        akin_check_writable(self->collection, &self->error) != AKIN_OK ||
        (fresh && check_change(self, &step->vectors) != AKIN_OK))
        return false;

    const akin_change *change = self->last_change;
    if (change && akin_change_has_vectors(change) && change->stored < change->count)
        return store_next(self, step) == AKIN_OK;
    if (!step->commits)
        return false;
    if (self->needs_rows && !self->has_ids && !self->lacks_ids) {
        akin_error_set(&self->error, AKIN_INVALID,
                       "there are no rows to add, so the replacement would only delete; check the "
                       "step that made them, or delete by that filter instead");
        return false;
    }
    self->submitted = true;
    self->pending.loaded_header = step->loaded_header;
    self->pending.done = committed;
    akin_commit(self->collection,
                &self->pending); /* This may free both the step and the transaction. */
    return true;
}

static void discard_some(akin_transaction *self) {
    if (self->pending.changes)
        akin_changes_free_some(&self->pending.changes, &self->collection->pool);
    if (self->pending.changes)
        return;
    self->last_change = NULL;
    akin_collection_clean_up(self->collection);
}

static bool continue_discarding(akin_loop_task *loop_task) {
    akin_transaction *self = AKIN_CONTAINER(loop_task, akin_transaction, pause);
    discard_some(self);
    if (self->pending.changes)
        return true;
    resume(self, NULL);
    return false;
}

/* Frees the changes. Returns false if that continues in later turns, after which the write
 * resumes. */
static bool discard(akin_transaction *self) {
    discard_some(self);
    if (self->pending.changes)
        akin_loop_tasks_add(&self->collection->resources->loop_tasks, &self->pause,
                            continue_discarding);
    return !self->pending.changes;
}

/* Runs steps until one has to wait. Every callback returns here, through resume(). */
static void advance(akin_transaction *self) {
    if (self->busy)
        return;
    self->busy = true;
    while (self->first) {
        akin_step *step = self->first;
        if (work_on(self, step))
            return;
        bool failed = self->error.status != AKIN_OK;
        /* Memory is freed before the reply, since other writes may need it and the client may be
         * slow. */
        if ((failed || step->commits) && !discard(self))
            return;
        self->first = step->next;
        self->waiter.since = 0;
        step->done(step, failed ? &self->error : NULL);
    }
    if (self->closed && !discard(self))
        return;
    self->busy = false;
    self->idle_since = akin_now();
    if (!self->closed)
        return;
    akin_catalog_end_write(self->catalog, self->collection);
    free(self);
}

akin_status akin_transaction_begin(akin_catalog *catalog, const char *name, const akin_spec *create,
                                   akin_transaction **out, akin_error *err) {
    akin_collection *collection;
    AKIN_TRY(akin_catalog_begin_write(catalog, name, create, &collection, err));
    akin_transaction *self = calloc(1, sizeof *self);
    if (!self) {
        akin_catalog_end_write(catalog, collection);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a write");
    }
    self->catalog = catalog;
    self->collection = collection;
    *out = self;
    return AKIN_OK;
}

void akin_transaction_run(akin_transaction *transaction, akin_step *step) {
    step->next = NULL;
    *(transaction->first ? &transaction->last->next : &transaction->first) = step;
    transaction->last = step;
    transaction->rows_given += step->change ? step->change->count : 0;
    transaction->closed = step->commits;
    advance(transaction);
}

void akin_transaction_abort(akin_transaction *transaction) {
    if (transaction->error.status == AKIN_OK)
        akin_error_set(&transaction->error, AKIN_NOT_FOUND, "the write has been aborted");
    transaction->closed = true;
    advance(transaction);
}

bool akin_transaction_cancel(akin_transaction *transaction, const akin_error *error) {
    bool is_waiting = akin_stop_waiting_for_memory(waiters_of(transaction), &transaction->waiter);
    if (transaction->submitted && !is_waiting)
        return akin_commit_cancel(transaction->collection, &transaction->pending, error);
    akin_transaction_fail(transaction, error);
    if (is_waiting)
        resume(transaction, NULL);
    return true;
}

akin_idle_hold akin_transaction_idle_hold(const akin_transaction *transaction) {
    const akin_collection *collection = transaction->collection;
    if (transaction->busy || !transaction->pending.changes)
        return (akin_idle_hold){0};
    /* A collection that does not exist yet has its segments for this write alone. */
    size_t slots = collection->visible
                       ? transaction->pending.rows
                       : akin_collection_segments(collection) * collection->table.capacity;
    double of_attributes =
        (double)transaction->attribute_bytes / (double)collection->resources->budget.limit;
    return (akin_idle_hold){fmax(akin_collection_share(collection, slots), of_attributes),
                            transaction->idle_since};
}

const akin_collection *akin_transaction_target(const akin_transaction *transaction) {
    return transaction->collection;
}

size_t akin_transaction_rows(const akin_transaction *transaction) {
    return transaction->rows_given;
}
