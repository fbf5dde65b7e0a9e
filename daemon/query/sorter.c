#include "daemon/query/sorter.h"

#include "daemon/store/data/path.h"

#define SLICE_SECONDS 0.005
enum { STEPS_BETWEEN_CLOCKS = 64, MOST_ITEM_BYTES = 64 };

int akin_compare_values(const akin_datum *a, const akin_datum *b) {
    return a->kind < AKIN_LIST ? akin_datum_compare(a, b) : akin_datum_compare_whole(a, b, true);
}

static char *item_at(const akin_sorter *self, size_t index) {
    return (char *)self->items + index * self->kind->item_bytes;
}

static void put_item(akin_sorter *self, size_t index, const void *item) {
    memcpy(item_at(self, index), item, self->kind->item_bytes);
}

/* Puts the item into a hole in the heap, or higher up if it sorts after the hole's parents. */
static void sift_up(akin_sorter *self, size_t hole, const void *item) {
    for (; hole && self->kind->compare(item_at(self, (hole - 1) / 2), item) < 0;
         hole = (hole - 1) / 2)
        put_item(self, hole, item_at(self, (hole - 1) / 2));
    put_item(self, hole, item);
}

/* Most items belong near the bottom, so taking the hole there first halves the comparisons. */
static void replace_top(akin_sorter *self, const void *item) {
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < self->unsorted; hole = child) {
        child += child + 1 < self->unsorted &&
                 self->kind->compare(item_at(self, child), item_at(self, child + 1)) < 0;
        put_item(self, hole, item_at(self, child));
    }
    sift_up(self, hole, item);
}

void akin_sorter_offer(akin_sorter *sorter, const void *item) {
    if (akin_sorter_results(sorter) < sorter->limit) {
        sorter->unsorted = ++sorter->count;
        sift_up(sorter, sorter->count - 1, item);
    } else if (sorter->kind->compare(item, sorter->items) < 0) {
        replace_top(sorter, item);
    }
}

/* Moves the last unsorted item to its place. Returns false if only those before the offset are
 * left. */
static bool sort_one(akin_sorter *self) {
    _Alignas(max_align_t) char displaced[MOST_ITEM_BYTES];
    if (self->unsorted <= akin_max(self->offset, 1))
        return false;
    memcpy(displaced, item_at(self, --self->unsorted), self->kind->item_bytes);
    put_item(self, self->unsorted, self->items);
    replace_top(self, displaced);
    return true;
}

static size_t visiting_index(const akin_sorter *self, size_t seen, size_t count) {
    return self->kind->newest_first ? count - 1 - seen : seen;
}

static bool has_path(const akin_row *row, const akin_datum *path) {
    akin_walk walk;
    akin_walk_row(&walk, row, path);
    return akin_datum_is(path, "_id") || akin_walk_next(&walk, &(akin_quota){AKIN_UNLIMITED_QUOTA},
                                                        &(akin_datum){0}) == AKIN_WALK_VALUE;
}

static akin_status visit_one(akin_sorter *self, akin_error *err) {
    const akin_view *view = self->snapshot.view;
    const bool seeks_path = self->kind->needs_path && !self->has_path;
    if (self->pages_seen == view->page_count) {
        if (seeks_path && view->live->rows)
            return akin_fail(err, AKIN_INVALID,
                             "no row has the attribute %s to order by; give its path alone, and "
                             "ask for descending order with that option",
                             akin_datum_quote(&self->path).text);
        self->stage = self->kind->offer_more ? AKIN_OFFERING : AKIN_SORTING;
        return AKIN_OK;
    }
    const akin_page *page = view->pages[visiting_index(self, self->pages_seen, view->page_count)];
    while (self->rows_seen < page->count) {
        const akin_row *row = &page->rows[visiting_index(self, self->rows_seen++, page->count)];
        self->has_path |= seeks_path && has_path(row, &self->path);
        if (akin_mask_has(self->rows, row->slot))
            return self->kind->visit(self, row, err);
        if (seeks_path)
            return AKIN_OK;
    }
    self->pages_seen++;
    self->rows_seen = 0;
    return AKIN_OK;
}

static akin_status run_slice(akin_task *task, akin_error *err) {
    akin_sorter *self = AKIN_CONTAINER(task, akin_sorter, task);
    double end = akin_now() + SLICE_SECONDS;
    for (size_t steps = 1;
         self->stage != AKIN_SORTED && (steps % STEPS_BETWEEN_CLOCKS || akin_now() < end);
         steps++) {
        if (self->stage == AKIN_VISITING)
            AKIN_TRY(visit_one(self, err));
        else if (!(self->stage == AKIN_OFFERING ? self->kind->offer_more : sort_one)(self))
            self->stage++;
    }
    return AKIN_OK;
}

static void slice_ended(akin_task *task) {
    akin_sorter *self = AKIN_CONTAINER(task, akin_sorter, task);
    if (task->error.status != AKIN_OK || self->stage == AKIN_SORTED)
        self->done(self, &task->error);
    else if (self->requester->withdrawn)
        self->done(self, &akin_withdrawn);
    else
        akin_sorter_start(self, self->kind);
}

void akin_sorter_start(akin_sorter *sorter, const akin_sorter_kind *kind) {
    sorter->kind = kind;
    akin_workers_submit(sorter->snapshot.collection->resources->workers, NULL, &sorter->task,
                        run_slice, slice_ended);
}

void akin_sorter_destroy(akin_sorter *sorter) {
    if (sorter->items)
        akin_resources_free(sorter->snapshot.collection->resources, sorter->items);
}
