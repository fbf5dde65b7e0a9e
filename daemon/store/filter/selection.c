#include "daemon/store/filter/selection.h"

#include <stdlib.h>

enum { ROWS_LISTED_IN_A_STEP = 4096 };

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
    self->filters_applied++;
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

static akin_status defer_exclusions(akin_selection *self) {
    akin_row_slots rows = self->criteria->exclude;
    akin_deferral *deferred = malloc(sizeof *deferred + rows.count * sizeof *deferred->slots);
    if (!deferred)
        return akin_fail(&self->error, AKIN_EXHAUSTED, "no memory for a filter");
    *deferred = (akin_deferral){.filter.exclude = {deferred->slots, rows.count}, .references = 1};
    memcpy(deferred->slots, rows.slots, rows.count * sizeof *rows.slots);
    self->deferred = deferred;
    return AKIN_OK;
}

/* Applies the lists of ids for one step. Leaves `listed` set if there is more to do. */
static akin_status apply_lists(akin_selection *self) {
    const akin_criteria *criteria = self->criteria;
    size_t excluded = criteria && !self->ignores_exclude ? criteria->exclude.count : 0;
    if (!criteria || (!criteria->only.rows && !excluded))
        return AKIN_OK;
    if (self->may_defer && !criteria->only.rows && excluded <= ROWS_LISTED_IN_A_STEP)
        return defer_exclusions(self);
    if (!self->listed) {
        self->rows_listed = 0;
        AKIN_TRY(akin_mask_new(self->mask->tiles, criteria->only.rows ? NULL : self->mask,
                               &self->listed, &self->error));
    }
    size_t allowed = criteria->only.count, i = self->rows_listed;
    size_t end = self->rows_listed = akin_min(i + ROWS_LISTED_IN_A_STEP, allowed + excluded);
    for (; criteria->only.rows && i < akin_min(end, allowed); i++) {
        uint32_t slot = criteria->only.rows[i]->slot;
        akin_mask_set(self->listed, slot, akin_mask_has(self->mask, slot));
    }
    for (; i < end; i++)
        akin_mask_set(self->listed, criteria->exclude.slots[i - allowed], false);
    if (end == allowed + excluded) {
        akin_mask_seal(self->listed);
        replace_mask(self, self->listed);
        self->listed = NULL;
    }
    return AKIN_OK;
}

static void end_scan(akin_selection *self) {
    self->snapshot.collection->resources->filter_scans -= self->scan_bytes > 0;
    akin_account_release(&self->requester->account, self->scan_bytes);
    self->scan_bytes = 0;
    akin_filter_scan_destroy(&self->scan);
}

/* Reserves request memory for a scan. Leaves scan_bytes at 0 if it has to wait for the memory of
 * other scans. Those need no more memory, so they are sure to finish. */
static akin_status charge_scan(akin_selection *self) {
    akin_resources *resources = self->snapshot.collection->resources;
    size_t bytes = akin_row_scan_bytes(self->scan.filter) + akin_mask_bytes(self->mask);
    akin_status status = akin_account_reserve(&self->requester->account, bytes, &self->error);
    if (status != AKIN_OK)
        return resources->filter_scans ? AKIN_OK : status;
    self->scan_bytes = bytes;
    resources->filter_scans++;
    return AKIN_OK;
}

/* Applies the filters whose masks are cached, and then the lists. If a filter needs a scan, it sets
 * scan.filter and stops there. */
static akin_status advance(akin_selection *self) {
    const akin_predicate *filters[] = {self->criteria ? self->criteria->where : NULL, self->also};
    akin_filter_cache *filter_cache = &self->snapshot.collection->filter_cache;
    end_scan(self);
    while (self->filters_applied < AKIN_COUNT(filters)) {
        const akin_predicate *filter = filters[self->filters_applied];
        akin_mask *known =
            filter ? akin_filter_cache_find(filter_cache, filter, self->snapshot.view) : NULL;
        if (known) {
            AKIN_TRY(narrow(self, known));
        } else if (filter) {
            self->scan = (akin_filter_scan){filter_cache,
                                            filter,
                                            &self->snapshot.collection->spec.fields,
                                            self->snapshot.view,
                                            self->snapshot.collection->resources,
                                            .owner = &self->loop_task};
            return AKIN_OK;
        } else {
            self->filters_applied++;
        }
    }
    return apply_lists(self);
}

static akin_status work(akin_selection *self) {
    if (self->requester->withdrawn)
        return akin_fail(&self->error, AKIN_CANCELLED, "the request has been withdrawn");
    if (self->listed)
        return apply_lists(self);
    if (!self->scan_bytes)
        return charge_scan(self);
    AKIN_TRY(akin_filter_scan_step(&self->scan, &self->error));
    if (!self->scan.done)
        return AKIN_OK;
    akin_mask *matching = self->scan.mask;
    self->scan.mask = NULL;
    AKIN_TRY(narrow(self, matching));
    return advance(self);
}

static bool has_more_work(akin_selection *self, akin_status status) {
    if (status == AKIN_OK)
        return self->scan.filter || self->listed;
    end_scan(self);
    akin_mask_release(self->listed);
    self->listed = NULL;
    replace_mask(self, NULL);
    return false;
}

static bool step(akin_loop_task *loop_task) {
    akin_selection *self = AKIN_CONTAINER(loop_task, akin_selection, loop_task);
    if (has_more_work(self, work(self)))
        return !self->scan.rows.away;
    akin_stopwatch_switch(&self->requester->stopwatch, AKIN_PHASE_WORK, akin_now());
    self->done(self);
    return false;
}

bool akin_selection_start(akin_selection *selection, akin_mask *within) {
    selection->mask = akin_mask_hold(within);
    selection->filters_applied = 0;
    if (!has_more_work(selection, advance(selection)))
        return true;
    akin_stopwatch_switch(&selection->requester->stopwatch, AKIN_PHASE_FILTER, akin_now());
    akin_loop_tasks_add(&selection->snapshot.collection->resources->loop_tasks,
                        &selection->loop_task, step);
    return false;
}
