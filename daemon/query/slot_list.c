#include "daemon/query/slot_list.h"

#include <stdlib.h>

enum { PAGES_IN_A_STEP = 8 };

size_t akin_slot_list_index(const akin_slot_list *slot_list, uint32_t slot) {
    uint64_t before = slot_list->mask->words[slot / 64] & (((uint64_t)1 << slot % 64) - 1);
    return slot_list->slots[slot / 64] + (size_t)__builtin_popcountll(before);
}

static void add_row(akin_slot_list *self, const akin_row *row) {
    size_t index = self->list.count++;
    if (self->order == AKIN_BY_SLOT)
        index = akin_slot_list_index(self, row->slot);
    else
        self->slots[index] = row->slot;
    self->list.rows[index] = row;
    self->is_run &= index == row->slot;
}

bool akin_slot_list_extend(akin_slot_list *slot_list) {
    const akin_view *view = slot_list->snapshot.view;
    size_t end = akin_min(slot_list->page + PAGES_IN_A_STEP, view->page_count);
    while (slot_list->page < end) {
        const akin_page *page = view->pages[slot_list->page++];
        for (const akin_row *row = page->rows; row < page->rows + page->count; row++)
            if (akin_mask_has(slot_list->mask, row->slot))
                add_row(slot_list, row);
    }
    return slot_list->list.count < slot_list->mask->rows;
}

akin_status akin_slot_list_init(akin_slot_list *slot_list, akin_error *err) {
    const akin_mask *mask = slot_list->mask;
    size_t words = slot_list->order == AKIN_BY_SLOT ? akin_mask_words(mask) : 0;
    slot_list->list.rows = calloc(mask->rows + 1, sizeof(akin_row *));
    slot_list->slots = calloc((words ? words : mask->rows) + 1, sizeof *slot_list->slots);
    if (!slot_list->list.rows || !slot_list->slots)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to list %zu rows", mask->rows);
    for (size_t i = 0; i < words; i++)
        slot_list->slots[i + 1] =
            slot_list->slots[i] + (uint32_t)__builtin_popcountll(mask->words[i]);
    slot_list->is_run = true;
    return AKIN_OK;
}

void akin_slot_list_destroy(akin_slot_list *slot_list) {
    if (!slot_list->list.rows && !slot_list->slots)
        return;
    akin_resources_free(slot_list->snapshot.collection->resources, slot_list->list.rows);
    akin_resources_free(slot_list->snapshot.collection->resources, slot_list->slots);
}
