#include "daemon/store/roster.h"

#include <stdlib.h>

enum { PAGES_IN_A_STEP = 8 };

size_t akin_roster_place(const akin_roster *roster, uint32_t slot) {
    uint64_t before = roster->mask->words[slot / 64] & (((uint64_t)1 << slot % 64) - 1);
    return roster->slots[slot / 64] + (size_t)__builtin_popcountll(before);
}

static void enlist(akin_roster *self, const akin_row *row) {
    size_t place = self->list.count++;
    if (self->order == AKIN_BY_SLOT)
        place = akin_roster_place(self, row->slot);
    else
        self->slots[place] = row->slot;
    self->list.rows[place] = row;
    self->is_run &= place == row->slot;
}

static bool step(akin_chore *chore) {
    akin_roster *self = AKIN_CONTAINER(chore, akin_roster, chore);
    const akin_view *view = self->snapshot.view;
    for (size_t end = akin_min(self->page + PAGES_IN_A_STEP, view->page_count); self->page < end;) {
        const akin_page *page = view->pages[self->page++];
        for (const akin_row *row = page->rows; row < page->rows + page->count; row++)
            if (akin_mask_has(self->mask, row->slot))
                enlist(self, row);
    }
    if (self->list.count < self->mask->rows && !self->patron->withdrawn)
        return true;
    self->done(self);
    return false;
}

akin_status akin_roster_start(akin_roster *roster, akin_error *err) {
    const akin_mask *mask = roster->mask;
    size_t words = roster->order == AKIN_BY_SLOT ? (size_t)mask->tiles * AKIN_TILE_GROUPS : 0;
    roster->list.rows = calloc(mask->rows + 1, sizeof(akin_row *));
    roster->slots = calloc((words ? words : mask->rows) + 1, sizeof *roster->slots);
    if (!roster->list.rows || !roster->slots)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to list %zu rows", mask->rows);
    for (size_t i = 0; i < words; i++)
        roster->slots[i + 1] = roster->slots[i] + (uint32_t)__builtin_popcountll(mask->words[i]);
    roster->is_run = true;
    if (step(&roster->chore))
        akin_chores_add(&roster->snapshot.collection->resources->chores, &roster->chore, step);
    return AKIN_OK;
}

void akin_roster_destroy(akin_roster *roster) {
    if (!roster->list.rows && !roster->slots)
        return;
    akin_resources_free(roster->snapshot.collection->resources, roster->list.rows);
    akin_resources_free(roster->snapshot.collection->resources, roster->slots);
}
