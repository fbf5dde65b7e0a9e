#include "daemon/store/state/page.h"

#include "protocol/common.h"

#include <stdlib.h>

static size_t bytes_for(uint32_t capacity) {
    return sizeof(akin_page) + capacity * sizeof(akin_row);
}

void akin_row_hold(akin_page_pool *pool, const akin_row *row) {
    akin_slots_hold(&pool->slots, row->slot);
    if (row->record)
        row->record->references++;
}

void akin_row_release(akin_page_pool *pool, const akin_row *row) {
    akin_slots_release(&pool->slots, row->slot);
    akin_record_release(row->record, pool->budget);
}

akin_status akin_page_new(akin_page_pool *pool, const akin_page *from, uint32_t capacity,
                          akin_page **out, akin_error *err) {
    void *memory;
    AKIN_TRY(akin_budget_take(pool->budget, AKIN_TO_SERVE, bytes_for(capacity), &memory, err));
    akin_page *page = *out = memory;
    page->capacity = capacity;
    page->references = 1;
    for (; from && page->count < from->count; page->count++) {
        page->rows[page->count] = from->rows[page->count];
        akin_row_hold(pool, &page->rows[page->count]);
    }
    return AKIN_OK;
}

void akin_page_release(akin_page_pool *pool, akin_page *page) {
    if (--page->references)
        return;
    page->next_dead = pool->dead;
    pool->dead = page;
}

void akin_page_pool_free_some(akin_page_pool *pool) {
    for (size_t cost = 0; pool->dead && cost < AKIN_FREED_AT_ONCE;) {
        akin_page *page = pool->dead;
        if (page->count) {
            const akin_row *row = &page->rows[--page->count];
            cost += akin_row_freeing_cost(row);
            akin_row_release(pool, row);
            continue;
        }
        cost += bytes_for(page->capacity);
        pool->dead = page->next_dead;
        akin_budget_give_back(pool->budget, page, bytes_for(page->capacity));
    }
}

/* Ordinals rise by at least one from row to row, so a row is no further from another than their
 * ordinals are. After the guess, the search tries that furthest place, and then bisects. */
uint32_t akin_page_position(const akin_page *page, uint32_t ordinal) {
    size_t low = 0, high = page->count, at = akin_page_guess(page, ordinal);
    for (bool is_guess = true; low < high; is_guess = false) {
        const uint32_t found = page->rows[at].ordinal;
        if (found == ordinal)
            return (uint32_t)at;
        if (found < ordinal) {
            low = at + 1;
            high = akin_min(high, low + (ordinal - found));
        } else {
            high = at;
            low = akin_max(low, at - akin_min(at, found - ordinal));
        }
        at = !is_guess ? (low + high) / 2 : found < ordinal ? high - 1 : low;
    }
    return (uint32_t)low;
}
