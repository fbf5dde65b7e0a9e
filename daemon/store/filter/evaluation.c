#include "daemon/store/filter/evaluation.h"

#include "daemon/engine/memory/key_cache.h"

#include <stdlib.h>

enum {
    COLUMN_BYTES_PER_SLOT = 16, /* About what a column of plain values takes. */
    ROWS_GATHERED_IN_A_STEP = 1024,
};

enum { STARTING, AWAITING_COLUMNS, ON_COLUMNS, GATHERING, AWAITING_MEMORY, ON_ROWS };

static akin_status charge(akin_evaluation *self, size_t bytes, akin_error *err) {
    if (!self->account)
        return AKIN_OK;
    AKIN_TRY(akin_account_reserve(self->account, bytes, err));
    self->collection->resources->filter_scans += !self->bytes;
    self->bytes += bytes;
    return AKIN_OK;
}

/* Frees all that the evaluation has, and so leaves it to the matcher to read every row. */
static akin_status start_over(akin_evaluation *self) {
    if (self->bytes) {
        self->collection->resources->filter_scans--;
        akin_account_release(self->account, self->bytes);
    }
    akin_column_scan_destroy(&self->columns);
    if (self->rows.mask)
        akin_row_scan_destroy(&self->rows);
    akin_mask_release(self->mask);
    akin_deferral_release(self->deferred);
    free(self->few);
    self->bytes = 0;
    self->mask = NULL;
    self->deferred = NULL;
    self->few = NULL;
    self->stage = AWAITING_MEMORY;
    return AKIN_OK;
}

static void cache_mask(const akin_evaluation *self) {
    if (self->view->is_sealed && self->mask && !self->deferred)
        akin_filter_cache_add(&self->collection->filter_cache, self->predicate, self->view,
                              self->mask);
}

static bool serves_well(const akin_column_state *state, bool with_postings) {
    const akin_postings *postings = state ? &state->column->postings : NULL;
    return state && (postings->buckets ? !akin_postings_are_stale(postings) : !with_postings);
}

/* Has the plan's columns built that are missing or serve badly, if all of them will fit. A view
 * that is merely too old to have a column goes without. */
static void ask_for_columns(const akin_evaluation *self, const akin_column_plan *plan) {
    akin_collection *collection = self->collection;
    size_t bytes = 0;
    for (size_t i = 0; i < plan->column_count; i++)
        bytes += plan->columns[i].state ? plan->columns[i].state->column->memory.bytes
                                        : COLUMN_BYTES_PER_SLOT * akin_view_slots(self->view);
    for (size_t i = 0; i < plan->column_count; i++) {
        const akin_column_state *own = plan->columns[i].state;
        const akin_datum *path = plan->columns[i].path;
        const bool with_postings = plan->columns[i].wants_postings;
        if (!serves_well(own, with_postings) &&
            !serves_well(akin_view_use_column(collection->view, path), with_postings) &&
            bytes <= akin_budget_for_columns(collection->pool.budget))
            akin_column_build(collection,
                              !own && self->view->is_sealed ? self->view : collection->view, path,
                              with_postings);
    }
}

/* A draft cannot wait, since it gets a new column only once it is sealed. */
static bool must_wait(const akin_evaluation *self, const akin_column_plan *plan) {
    for (size_t i = 0; self->view->is_sealed && i < plan->column_count; i++)
        if (!plan->columns[i].state &&
            akin_column_is_being_built(self->collection, plan->columns[i].path))
            return true;
    return false;
}

/* A list spares the matcher far more than it spares a scan, and a GPU is quicker to run a program
 * than the loop is to make a long list. */
static size_t longest_list(size_t rows, const akin_memory *memory, bool is_for_matcher) {
    enum { SHORT = 4096, LONGEST = 1 << 16 };
    const size_t share = is_for_matcher ? 32 : memory->backend->uses_main_memory ? 64 : 256;
    return akin_min(akin_min(rows / 32, LONGEST), akin_max(rows / share, SHORT));
}

static akin_status plan(akin_evaluation *self, akin_error *err) {
    akin_collection *collection = self->collection;
    const size_t rows = (self->view->is_sealed ? self->view : collection->view)->live->rows;
    if (rows < AKIN_ROWS_FOR_COLUMNS)
        return start_over(self);
    akin_column_plan *plan;
    AKIN_TRY(akin_column_plan_new(self->predicate, self->view, &collection->spec.fields,
                                  self->deletes, &plan, err));
    if (self->stage == STARTING)
        ask_for_columns(self, plan);
    if (must_wait(self, plan)) {
        akin_column_plan_free(plan);
        akin_column_builds_wait(collection, &self->waiter, self->owner);
        self->stage = AWAITING_COLUMNS;
        return AKIN_OK;
    }
    const akin_memory *memory = akin_engine_memory(collection->resources->engine);
    size_t blocks = 0;
    bool is_for_matcher = false;
    for (size_t i = 0; i < plan->column_count; i++)
        blocks += plan->columns[i].state ? plan->columns[i].state->keys.block_count : 0;
    for (size_t i = 0; i < self->predicate->node_count; i++)
        is_for_matcher |= plan->tests[i].is_opaque;
    const bool wants_mask =
        collection->table.wants_mask && atomic_exchange(&collection->table.wants_mask, false);
    self->columns =
        (akin_column_scan){plan,
                           self->view,
                           rows,
                           longest_list(rows, memory, is_for_matcher),
                           self->may_defer && !wants_mask &&
                               blocks * AKIN_KEY_BLOCK_BYTES <= akin_key_cache_room(memory),
                           .among = self->among};
    self->stage = ON_COLUMNS;
    akin_error ignored;
    return plan->may_be_refused ||
                   charge(self, akin_column_scan_bytes(&self->columns), &ignored) != AKIN_OK
               ? start_over(self)
               : AKIN_OK;
}

static akin_status start(akin_evaluation *self, akin_error *err) {
    if (self->view->is_sealed)
        self->mask =
            akin_filter_cache_find(&self->collection->filter_cache, self->predicate, self->view);
    self->done = self->mask != NULL;
    return self->done ? AKIN_OK : plan(self, err);
}

static akin_status begin_gathering(akin_evaluation *self, akin_error *err) {
    const size_t bytes = sizeof(akin_view) + sizeof(akin_page *) + sizeof(akin_page) +
                         self->deferred->list->count * sizeof(akin_row);
    akin_error ignored;
    if (charge(self, bytes + akin_row_scan_bytes(self->predicate), &ignored) != AKIN_OK)
        return start_over(self);
    akin_view *few = self->few = malloc(bytes);
    if (!few)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    *few = (akin_view){.page_count = 1, .pages = (akin_page **)(few + 1)};
    *few->pages = (akin_page *)(few->pages + 1);
    **few->pages = (akin_page){.version = 1};
    self->stage = GATHERING;
    return AKIN_OK;
}

static akin_status scan_columns(akin_evaluation *self, akin_error *err) {
    akin_column_scan *scan = &self->columns;
    AKIN_TRY(akin_column_scan_step(scan, err));
    if (!scan->done)
        return AKIN_OK;
    self->mask = scan->mask;
    self->deferred = scan->deferred;
    scan->mask = NULL;
    scan->deferred = NULL;
    if (scan->plan->tests->is_opaque)
        return self->deferred ? begin_gathering(self, err) : start_over(self);
    cache_mask(self);
    self->done = true;
    return AKIN_OK;
}

static akin_status begin_rows(akin_evaluation *self, akin_error *err) {
    akin_collection *collection = self->collection;
    const akin_mask *live = self->view->live, *older = NULL;
    uint64_t version = 0;
    if (self->view->is_sealed && !self->few)
        older = akin_filter_cache_find_older(&collection->filter_cache, self->predicate, self->view,
                                             &version);
    AKIN_TRY(akin_mask_new(live->tiles, older, &self->mask, err));
    if (older)
        akin_mask_intersect(self->mask, live);
    self->rows = (akin_row_scan){collection->resources,
                                 self->owner,
                                 self->predicate,
                                 &collection->spec.fields,
                                 self->few ? self->few : self->view,
                                 self->deletes,
                                 self->mask,
                                 .known_version = version};
    self->stage = ON_ROWS;
    return AKIN_OK;
}

static akin_status gather_rows(akin_evaluation *self, akin_error *err) {
    const akin_slots_given *list = self->deferred->list;
    akin_page *page = *self->few->pages;
    const size_t end = akin_min(page->count + ROWS_GATHERED_IN_A_STEP, list->count);
    for (; page->count < end; page->count++)
        page->rows[page->count] = *akin_view_row_in(self->view, list->slots[page->count]);
    return end == list->count ? begin_rows(self, err) : AKIN_OK;
}

/* It may wait for the memory of other evaluations, since those never wait while they have any. */
static akin_status await_memory(akin_evaluation *self, akin_error *err) {
    akin_status status =
        charge(self, akin_row_scan_bytes(self->predicate) + akin_mask_bytes(self->view->live), err);
    if (status == AKIN_OK)
        return begin_rows(self, err);
    return self->collection->resources->filter_scans ? AKIN_OK : status;
}

static akin_status scan_rows(akin_evaluation *self, akin_error *err) {
    akin_status status = akin_row_scan_step(&self->rows, err);
    /* A few rows may make a filter seem a mistake, while the others show that it is none. */
    if (status == AKIN_INVALID && self->few)
        return start_over(self);
    self->done = self->rows.done;
    if (self->done && self->few) {
        akin_deferral_keep(self->deferred, self->mask);
        akin_mask_release(self->mask);
        self->mask = NULL;
    } else if (self->done) {
        akin_mask_seal(self->mask);
        cache_mask(self);
    }
    return status;
}

akin_status akin_evaluation_step(akin_evaluation *evaluation, akin_error *err) {
    static akin_status (*const stages[])(akin_evaluation *, akin_error *) = {
        [STARTING] = start,        [AWAITING_COLUMNS] = plan,        [ON_COLUMNS] = scan_columns,
        [GATHERING] = gather_rows, [AWAITING_MEMORY] = await_memory, [ON_ROWS] = scan_rows};
    for (int stage = -1; stage != evaluation->stage && !akin_evaluation_is_away(evaluation);)
        AKIN_TRY(stages[stage = evaluation->stage](evaluation, err));
    return AKIN_OK;
}

void akin_evaluation_destroy(akin_evaluation *evaluation) {
    if (!evaluation->collection)
        return;
    start_over(evaluation);
    *evaluation = (akin_evaluation){0};
}
