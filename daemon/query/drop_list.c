#include "daemon/query/drop_list.h"

#include <stdlib.h>

enum {
    /* Batches begin small, since a query that turns out to be a copy has been scored in vain. */
    BATCH_GROWTH = 8,
    HITS_IN_A_STEP = 2048,
    ROWS_SCANNED_FOR_A_BATCH = 1 << 18,
};

size_t akin_drop_list_bytes(const akin_mask *rows) {
    return rows->rows * sizeof(akin_drop_reason) + 3 * akin_mask_bytes(rows);
}

akin_status akin_drop_list_init(akin_drop_list *list, const akin_slot_list *slot_list,
                                akin_search_params *params, akin_error *err) {
    *list = (akin_drop_list){slot_list, params, .batch_limit = 1};
    list->reasons = calloc(slot_list->list.count + 1, sizeof *list->reasons);
    if (!list->reasons)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to dedupe %zu rows",
                         slot_list->list.count);
    return akin_mask_new(slot_list->mask->tiles, slot_list->mask, &list->undecided, err);
}

void akin_drop_list_destroy(akin_drop_list *list) {
    free(list->reasons);
    akin_mask_release(list->undecided);
    akin_mask_release(list->searched);
}

static bool is_undecided(const akin_drop_list *self, size_t index) {
    return akin_mask_has(self->undecided, self->slot_list->slots[index]);
}

/* Finds a row that is in the slot list and has not been handed out. The first guess is right unless
 * an earlier row was deleted or filtered out. */
static size_t index_of(const akin_drop_list *self, uint32_t ordinal) {
    const akin_row **rows = self->slot_list->list.rows;
    size_t low = self->listed;
    size_t high = akin_min(low + (ordinal - rows[low]->ordinal), self->slot_list->list.count - 1);
    if (rows[high]->ordinal == ordinal)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle]->ordinal < ordinal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

akin_status akin_drop_list_plan(akin_drop_list *list, akin_error *err) {
    akin_search_params *params = list->params;
    akin_mask *rows;
    AKIN_TRY(akin_mask_new(list->undecided->tiles, list->undecided, &rows, err));
    akin_mask_seal(rows);
    akin_mask_release(list->searched);
    params->rows = list->searched = rows;
    akin_mask_sample(rows, 1, &params->first_slot);

    /* A row with many copies goes on alone, because the rows after it may be among them. */
    size_t limit = list->resumes ? 1 : list->batch_limit, count = 0;
    size_t end = akin_min(list->listed + ROWS_SCANNED_FOR_A_BATCH, list->slot_list->list.count);
    for (size_t index = list->listed; index < end && count < limit; index++)
        if (is_undecided(list, index))
            list->batch[count++] = list->slot_list->list.rows[index];
    if (!list->resumes)
        list->batch_limit = akin_min(BATCH_GROWTH * limit, AKIN_COUNT(list->batch));
    params->queries.stored = (akin_row_list){list->batch, count};
    params->queries.count = count;
    list->query = list->hit = 0;
    list->resumes = false;
    return AKIN_OK;
}

/* All rows before the keeper are decided, so a hit that is undecided is a later row. */
static void drop(akin_drop_list *self, size_t keeper, akin_hit hit) {
    size_t index = index_of(self, akin_hit_ordinal(hit));
    if (!is_undecided(self, index))
        return;
    akin_metric order = akin_spec_order_metric(&self->slot_list->snapshot.collection->spec);
    self->reasons[index] = (akin_drop_reason){(uint32_t)keeper + 1, akin_hit_score(order, hit)};
    akin_mask_set(self->undecided, self->slot_list->slots[index], false);
}

bool akin_drop_list_absorb(akin_drop_list *list, const akin_window *window) {
    for (size_t steps = 0; list->query < window->count; list->query++, list->hit = 0) {
        const akin_row *row = list->batch[list->query];
        if (!akin_mask_has(list->undecided, row->slot))
            continue;
        const akin_hit_list *hits = &window->answers[list->query];
        for (size_t keeper = index_of(list, row->ordinal); list->hit < hits->count; list->hit++) {
            if (steps++ == HITS_IN_A_STEP)
                return true;
            drop(list, keeper, hits->hits[list->hit]);
        }
        list->resumes = list->query == akin_window_end(window);
        akin_mask_set(list->undecided, row->slot, list->resumes);
    }
    return false;
}

bool akin_drop_list_has_next(const akin_drop_list *list) {
    return list->listed < list->slot_list->list.count && !is_undecided(list, list->listed);
}

bool akin_drop_list_next(akin_drop_list *list, const akin_row **kept, const akin_row **dropped,
                         float *score) {
    size_t index = list->listed++;
    akin_drop_reason reason = list->reasons[index];
    if (!reason.keeper)
        return false;
    *kept = list->slot_list->list.rows[reason.keeper - 1];
    *dropped = list->slot_list->list.rows[index];
    *score = reason.score;
    return true;
}
