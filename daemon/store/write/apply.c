#include "daemon/store/write/apply.h"

#include "daemon/store/write/update.h"

#include <stdlib.h>

#define STEP_BYTES (8 * AKIN_KIB) /* The bytes of rows and records that one step applies. */

akin_applier akin_applier_begin(akin_collection *collection, akin_view *draft,
                                akin_pending_write *pending) {
    pending->result = (akin_commit_result){.first_id = draft->next_id, .applied_from = akin_now()};
    return (akin_applier){collection, draft, pending, .change = pending->changes};
}

static const akin_row *find(const akin_applier *self, const akin_row *row) {
    akin_datum id = akin_row_id(row);
    return akin_index_find(&self->collection->index, self->draft, &id);
}

static akin_status insert(const akin_applier *self, akin_row *row, akin_error *err) {
    akin_collection *collection = self->collection;
    akin_view *draft = self->draft;
    if (draft->next_ordinal == AKIN_MAX_ROWS)
        return akin_fail(err, AKIN_LIMIT,
                         "\"%s\" has had %zu new rows since akind started; restart it",
                         collection->name, AKIN_MAX_ROWS);
    row->ordinal = draft->next_ordinal++;
    if (!akin_change_is_from_file(self->change))
        row->number = draft->next_number++;
    if (draft->ids == AKIN_IDS_INTEGER && row->id >= draft->next_id)
        draft->next_id = row->id + (row->id < INT64_MAX);
    self->pending->result.added++;
    AKIN_TRY(akin_index_add(&collection->index, collection->view, draft, row, err));
    return akin_view_put(draft, row, err);
}

static akin_status check_replacement(const akin_applier *self, const akin_row *old,
                                     const akin_row *row, akin_error *err) {
    const akin_collection *collection = self->collection;
    const akin_change *change = self->change;
    akin_datum id = akin_row_id(old);
    unsigned lost = change->kept_fields & akin_slots_fields(&collection->pool.slots, old->slot) &
                    ~akin_slots_fields(&collection->pool.slots, row->slot);
    if (change->kind == AKIN_RESTORE_ROWS)
        return akin_fail(err, AKIN_DAMAGED, "the backup is damaged: it has an id twice");
    if (change->kind == AKIN_LOAD_ROWS)
        return akin_fail(err, AKIN_DAMAGED, "its file has an id twice; restore it from a backup");
    if (change->insert_only)
        return akin_fail(err, AKIN_EXISTS,
                         "\"%s\" already has a row with the id %s, and this write may only insert",
                         collection->name, akin_datum_quote(&id).text);
    if (lost)
        return akin_fail(err, AKIN_INVALID,
                         "rows are replaced whole, so the row %s would lose its field \"%s\"; give "
                         "that field too, or delete the row first. No rows were stored",
                         akin_datum_quote(&id).text,
                         collection->spec.fields.of[__builtin_ctz(lost)].name);
    return AKIN_OK;
}

static akin_status upsert(const akin_applier *self, akin_row *row, akin_error *err) {
    akin_view *draft = self->draft;
    draft->ids = self->change->ids ? self->change->ids : AKIN_IDS_INTEGER;
    if (self->change->ids == AKIN_IDS_UNDECIDED) {
        if (draft->next_id == INT64_MAX)
            return akin_fail(err, AKIN_LIMIT,
                             "\"%s\" has no ids left above its greatest; give the rows their own",
                             self->collection->name);
        row->id = draft->next_id;
        return insert(self, row, err);
    }
    const akin_row *old = find(self, row);
    if (!old)
        return insert(self, row, err);
    AKIN_TRY(check_replacement(self, old, row, err));
    row->ordinal = old->ordinal;
    row->number = old->number;
    self->pending->result.replaced++;
    return akin_view_put(draft, row, err);
}

static akin_status attributes_error(const akin_row *row, const akin_error *cause, akin_error *err) {
    akin_datum id = akin_row_id(row);
    return akin_fail(err, cause->status, "the attributes of the id %s %s",
                     akin_datum_quote(&id).text, cause->message);
}

static akin_status merge(const akin_applier *self, const akin_row *given, akin_row *row,
                         size_t *cost, akin_error *err) {
    akin_datum id = akin_row_id(row), old = akin_row_attributes(row);
    akin_datum changes = akin_row_attributes(given);
    akin_budget *budget = self->draft->pool->budget;
    msgpack_sbuffer merged = {0};
    akin_error cause;
    akin_status status = akin_update_merge(&old, &changes, &merged, &cause);
    bool grows = merged.size > (row->record ? row->record->attributes_size : 0);
    if (status == AKIN_OK)
        status = akin_row_init(row, &id, merged.data, merged.size, budget,
                               grows ? AKIN_TO_GROW : AKIN_TO_RECOVER, err);
    else
        status = attributes_error(row, &cause, err);
    msgpack_sbuffer_destroy(&merged);
    AKIN_TRY(status);
    *cost += akin_row_record_bytes(row);
    status = akin_change_borrow_to_merge(self->change, budget, akin_row_record_bytes(row), err);
    if (status == AKIN_OK)
        status = akin_view_put(self->draft, row, err);
    akin_record_release(row->record, budget);
    return status;
}

static akin_status update(const akin_applier *self, const akin_row *old, const akin_row *given,
                          size_t *cost, akin_error *err) {
    akin_row row = *old;
    *cost += akin_row_record_bytes(old);
    self->pending->result.updated++;
    akin_datum before = akin_row_attributes(old), changes = akin_row_attributes(given);
    bool replaces = self->change->kind == AKIN_REPLACE_ATTRIBUTES;
    akin_error cause;
    if (akin_update_check(&before, &changes, replaces, &self->collection->spec, &cause) != AKIN_OK)
        return attributes_error(old, &cause, err);
    if (!replaces)
        return merge(self, given, &row, cost, err);
    if (!self->change->where) {
        row.record = given->record;
        return akin_view_put(self->draft, &row, err);
    }
    /* A record holds its row's id too, so the rows of a filter cannot share the given one. */
    akin_datum id = akin_row_id(old);
    akin_budget *budget = self->draft->pool->budget;
    const akin_record *set = given->record;
    AKIN_TRY(akin_row_init(&row, &id, set ? set->bytes : NULL, set ? set->attributes_size : 0,
                           budget, AKIN_TO_GROW, err));
    akin_status status = akin_view_put(self->draft, &row, err);
    akin_record_release(row.record, budget);
    return status;
}

/* The kept fields come from the row as the draft has it, so no other write's change is lost. */
static akin_status replace_vectors(akin_applier *self, const akin_row *old, akin_row *given,
                                   akin_error *err) {
    akin_slots *slots = &self->collection->pool.slots;
    akin_field_copies *copies = &self->copies;
    unsigned kept = copies->fields = self->change->kept_fields;
    akin_slots_set_fields(slots, given->slot,
                          (akin_slots_fields(slots, given->slot) & ~kept) |
                              (akin_slots_fields(slots, old->slot) & kept));
    if (kept) {
        uint32_t from = old->slot;
        for (size_t i = 0; i < copies->count; i++) /* An id may come twice in one step. */
            from = copies->to[i] == from ? copies->from[i] : from;
        copies->from[copies->count] = from;
        copies->to[copies->count++] = given->slot;
    }
    akin_row row = *old;
    row.slot = given->slot;
    given->ordinal = old->ordinal;
    self->pending->result.updated++;
    self->pending->result.new_vectors++;
    return akin_view_put(self->draft, &row, err);
}

static akin_status update_by_id(akin_applier *self, akin_row *given, size_t *cost,
                                akin_error *err) {
    const akin_row *old = find(self, given);
    if (!old) {
        akin_datum id = akin_row_id(given);
        return akin_fail(err, AKIN_NOT_FOUND,
                         "\"%s\" has no row with the id %s; add it with its vector first",
                         self->collection->name, akin_datum_quote(&id).text);
    }
    return self->change->kind == AKIN_REPLACE_VECTORS ? replace_vectors(self, old, given, err)
                                                      : update(self, old, given, cost, err);
}

static akin_status delete_row(const akin_applier *self, const akin_row *row, akin_error *err) {
    self->pending->result.deleted += row != NULL;
    return row ? akin_view_remove(self->draft, row->ordinal, err) : AKIN_OK;
}

static akin_status apply_rows(akin_applier *self, akin_error *err) {
    akin_change *change = self->change;
    size_t most_copies = akin_min(AKIN_COPIED_ROWS, akin_fetch_rows(&self->collection->table));
    if (self->next == 0)
        akin_change_return_merge_loan(change);
    if (change->count)
        AKIN_TRY(akin_check_id_kind(self->collection->name, self->draft, change->ids, err));
    for (size_t cost = 0;
         cost < STEP_BYTES && self->next < change->count && self->copies.count < most_copies;
         self->next++) {
        akin_row *row = &change->rows[self->next];
        cost += sizeof *row + akin_row_record_bytes(row);
        if (akin_change_adds_rows(change))
            AKIN_TRY(upsert(self, row, err));
        else if (change->kind == AKIN_DELETE_IDS)
            AKIN_TRY(delete_row(self, find(self, row), err));
        else
            AKIN_TRY(update_by_id(self, row, &cost, err));
    }
    return AKIN_OK;
}

static akin_status find_passing_rows(akin_applier *self, akin_loop_task *caller, akin_error *err) {
    if (!self->evaluation.collection) {
        akin_change_return_merge_loan(self->change);
        self->evaluation = (akin_evaluation){self->collection, self->draft, self->change->where,
                                             caller, .deletes = true};
    }
    return akin_evaluation_step(&self->evaluation, err);
}

static akin_status change_passing_row(akin_applier *self, const akin_row *row, size_t *cost,
                                      akin_error *err) {
    const akin_change *change = self->change;
    *cost += sizeof *row;
    if (change->kind == AKIN_DELETE_WHERE)
        return delete_row(self, row, err);
    *cost += akin_row_record_bytes(change->rows);
    return update(self, row, change->rows, cost, err);
}

/* Each row may lie in another page, which must then be copied. */
static akin_status apply_to_list(akin_applier *self, const akin_slots_given *list,
                                 akin_error *err) {
    for (size_t cost = 0; self->next < list->count && cost < STEP_BYTES; cost += STEP_BYTES / 16)
        AKIN_TRY(change_passing_row(self, akin_view_row_in(self->draft, list->slots[self->next++]),
                                    &cost, err));
    return AKIN_OK;
}

/* Deletes or updates some of a page's rows that pass. It goes from the back, so that no row moves
 * before its turn. The page is looked up each time, since a change may replace it with a copy. */
static akin_status apply_to_page(akin_applier *self, akin_error *err) {
    const akin_mask *mask = self->evaluation.mask;
    if (!self->rows_left)
        self->rows_left = self->draft->pages[self->next]->count;
    for (size_t cost = 0; self->rows_left && cost < STEP_BYTES;) {
        const akin_row *row = &self->draft->pages[self->next]->rows[--self->rows_left];
        if (!mask || akin_mask_has(mask, row->slot))
            AKIN_TRY(change_passing_row(self, row, &cost, err));
    }
    self->next += !self->rows_left;
    return AKIN_OK;
}

/* Returns the list of the rows that pass, or NULL if they are a mask or the change has no filter.
 */
static const akin_slots_given *passing_list(const akin_applier *self) {
    return self->evaluation.deferred ? self->evaluation.deferred->list : NULL;
}

/* Returns the value that `next` has when the change has been applied. */
static size_t end_of_change(const akin_applier *self) {
    if (passing_list(self))
        return passing_list(self)->count;
    return self->change->where ? self->draft->page_count : self->change->count;
}

static akin_status apply_some(akin_applier *self, akin_error *err) {
    if (passing_list(self))
        return apply_to_list(self, passing_list(self), err);
    return self->change->where ? apply_to_page(self, err) : apply_rows(self, err);
}

akin_status akin_applier_step(akin_applier *applier, akin_loop_task *caller, akin_error *err) {
    const akin_change *change = applier->change;
    if (change->where && !applier->evaluation.done)
        return find_passing_rows(applier, caller, err);
    size_t end = end_of_change(applier);
    if (applier->next < end)
        AKIN_TRY(apply_some(applier, err));
    if (applier->next == end) {
        akin_applier_destroy(applier);
        applier->change = change->next;
        applier->next = 0;
    }
    return AKIN_OK;
}

void akin_applier_destroy(akin_applier *applier) {
    akin_evaluation_destroy(&applier->evaluation);
}
