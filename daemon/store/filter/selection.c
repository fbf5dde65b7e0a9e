#include "daemon/store/filter/selection.h"

#include <stdlib.h>

enum { ROWS_LISTED_IN_A_STEP = 4096 };

enum { STARTING, APPLYING_ALSO, APPLYING_WHERE, APPLYING_LISTS, FINISHED };

void akin_criteria_destroy(akin_criteria *criteria) {
    akin_predicate_free(criteria->where);
    free(criteria->only.rows);
    free(criteria->exclude.slots);
}

size_t akin_criteria_bytes(const akin_criteria *criteria, const akin_view *view) {
    return akin_criteria_has_any(criteria) ? sizeof(akin_selection) + akin_mask_bytes(view->live)
                                           : 0;
}

static void replace_mask(akin_selection *self, akin_mask *mask) {
    akin_mask_release(self->mask);
    self->mask = mask;
}

/* Intersects the result with `other`, and takes over the caller's reference to that. The mask of a
 * lone filter is shared and not copied, so that the back end recognises it and need not upload it
 * again. */
static akin_status narrow(akin_selection *self, akin_mask *other) {
    if (self->mask == self->snapshot.view->live) {
        replace_mask(self, other);
        return AKIN_OK;
    }
    akin_mask *both;
    akin_status status = akin_mask_new(other->tiles, other, &both, &self->error);
    akin_mask_release(other);
    AKIN_TRY(status);
    akin_mask_intersect(both, self->mask);
    akin_mask_seal(both);
    replace_mask(self, both);
    return AKIN_OK;
}

static void replace_deferral(akin_selection *self, akin_deferral *deferred) {
    akin_deferral_release(self->deferred);
    self->deferred = deferred;
}

static bool is_short(akin_row_list only) {
    return only.rows && only.count <= ROWS_LISTED_IN_A_STEP;
}

/* A short `only` becomes a list, so that a filter is tested on just those rows. */
static akin_status list_only_rows(akin_selection *self) {
    const akin_row_list only = self->criteria ? self->criteria->only : (akin_row_list){0};
    if (!is_short(only))
        return AKIN_OK;
    AKIN_TRY(akin_deferral_new_list(only.count, &self->deferred, &self->error));
    uint32_t *slots = self->deferred->slots;
    for (size_t i = 0; i < only.count; i++)
        slots[i] = only.rows[i]->slot;
    self->deferred->list->count =
        akin_slots_distinct(&self->snapshot.view->pool->slots, slots, only.count, NULL, 0);
    return AKIN_OK;
}

static akin_status apply_filter(akin_selection *self, const akin_predicate *filter,
                                bool may_defer) {
    akin_evaluation *evaluation = &self->evaluation;
    if (filter && !evaluation->collection)
        *evaluation = (akin_evaluation){
            self->snapshot.collection, self->snapshot.view,       filter,
            &self->loop_task,          &self->requester->account, .may_defer = may_defer,
            .among = self->deferred};
    AKIN_TRY(filter ? akin_evaluation_step(evaluation, &self->error) : AKIN_OK);
    if (filter && !evaluation->done)
        return AKIN_OK;
    self->stage++;
    if (evaluation->deferred)
        replace_deferral(self, akin_deferral_hold(evaluation->deferred));
    AKIN_TRY(evaluation->mask ? narrow(self, akin_mask_hold(evaluation->mask)) : AKIN_OK);
    akin_evaluation_destroy(evaluation);
    return AKIN_OK;
}

static akin_status defer_exclusions(akin_selection *self, akin_row_slots excluded) {
    if (!self->deferred)
        AKIN_TRY(akin_deferral_new_program(NULL, &self->deferred, &self->error));
    akin_deferral *deferred = self->deferred;
    akin_slots_given *list = deferred->list;
    if (akin_deferral_is_list(deferred)) {
        list->count = akin_slots_distinct(&self->snapshot.view->pool->slots, deferred->slots,
                                          list->count, excluded.slots, excluded.count);
        return AKIN_OK;
    }
    if (list->count == 0) {
        *list = (akin_slots_given){excluded.slots, excluded.count};
        return AKIN_OK;
    }
    AKIN_TRY(akin_deferral_reserve(deferred, excluded.count, &self->error));
    memcpy(deferred->slots + list->count, excluded.slots, excluded.count * sizeof *excluded.slots);
    list->count += excluded.count;
    return AKIN_OK;
}

/* Narrows the mask by long lists of ids for one step. Leaves `listed` set if there is more to do.
 */
static akin_status mask_lists(akin_selection *self, akin_row_list only, akin_row_slots excluded) {
    if (!self->listed) {
        self->rows_listed = 0;
        AKIN_TRY(akin_mask_new(self->mask->tiles, only.rows ? NULL : self->mask, &self->listed,
                               &self->error));
    }
    size_t i = self->rows_listed, total = only.count + excluded.count;
    size_t end = self->rows_listed = akin_min(i + ROWS_LISTED_IN_A_STEP, total);
    for (; only.rows && i < akin_min(end, only.count); i++) {
        uint32_t slot = only.rows[i]->slot;
        akin_mask_set(self->listed, slot, akin_mask_has(self->mask, slot));
    }
    for (; excluded.slots && i < end; i++)
        akin_mask_set(self->listed, excluded.slots[i - only.count], false);
    if (end == total) {
        akin_mask_seal(self->listed);
        replace_mask(self, self->listed);
        self->listed = NULL;
    }
    return AKIN_OK;
}

static akin_status mask_deferred_list(akin_selection *self) {
    akin_mask *mask;
    AKIN_TRY(akin_mask_new(self->mask->tiles, NULL, &mask, &self->error));
    const akin_slots_given *list = self->deferred->list;
    for (const uint32_t *slot = list->slots; slot < list->slots + list->count; slot++)
        akin_mask_set(mask, *slot, akin_mask_has(self->mask, *slot));
    akin_mask_seal(mask);
    replace_mask(self, mask);
    replace_deferral(self, NULL);
    return AKIN_OK;
}

static akin_status apply_lists(akin_selection *self) {
    const akin_criteria *criteria = self->criteria;
    const akin_row_list only =
        criteria && !is_short(criteria->only) ? criteria->only : (akin_row_list){0};
    const akin_row_slots excluded =
        criteria && !self->ignores_exclude ? criteria->exclude : (akin_row_slots){0};
    if (only.rows ||
        excluded.count > (self->may_defer || self->deferred ? ROWS_LISTED_IN_A_STEP : 0))
        AKIN_TRY(mask_lists(self, only, excluded));
    else if (excluded.count)
        AKIN_TRY(defer_exclusions(self, excluded));
    if (self->listed)
        return AKIN_OK;
    self->stage++;
    return self->deferred && !self->may_defer ? mask_deferred_list(self) : AKIN_OK;
}

static akin_status work(akin_selection *self) {
    if (self->stage == STARTING) {
        AKIN_TRY(list_only_rows(self));
        self->stage++;
    }
    if (self->stage == APPLYING_ALSO)
        AKIN_TRY(apply_filter(self, self->also, false));
    if (self->stage == APPLYING_WHERE)
        AKIN_TRY(
            apply_filter(self, self->criteria ? self->criteria->where : NULL, self->may_defer));
    return self->stage == APPLYING_LISTS ? apply_lists(self) : AKIN_OK;
}

static bool has_more_work(akin_selection *self, akin_status status) {
    if (status == AKIN_OK)
        return self->stage != FINISHED;
    akin_evaluation_destroy(&self->evaluation);
    akin_mask_release(self->listed);
    self->listed = NULL;
    replace_mask(self, NULL);
    replace_deferral(self, NULL);
    return false;
}

static bool step(akin_loop_task *loop_task) {
    akin_selection *self = AKIN_CONTAINER(loop_task, akin_selection, loop_task);
    akin_status status = self->requester->withdrawn ? akin_fail(&self->error, AKIN_CANCELLED,
                                                                "the request has been withdrawn")
                                                    : work(self);
    if (has_more_work(self, status))
        return !akin_evaluation_is_away(&self->evaluation);
    akin_stopwatch_switch(&self->requester->stopwatch, AKIN_PHASE_WORK, akin_now());
    self->done(self);
    return false;
}

bool akin_selection_start(akin_selection *selection, akin_mask *within) {
    selection->mask = akin_mask_hold(within);
    selection->stage = STARTING;
    selection->loop_task.step = step;
    if (!has_more_work(selection, work(selection)))
        return true;
    akin_stopwatch_switch(&selection->requester->stopwatch, AKIN_PHASE_FILTER, akin_now());
    if (!akin_evaluation_is_away(&selection->evaluation))
        akin_loop_tasks_add(&selection->snapshot.collection->resources->loop_tasks,
                            &selection->loop_task, step);
    return false;
}
