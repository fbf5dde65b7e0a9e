/* A view is one state of a collection. It is drafted from the last, and once sealed never changes,
 * so a request that holds it sees the same rows, ids and attributes for as long as it runs. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/store/state/page.h"
#include "protocol/ids.h"

typedef struct {
    size_t references;
    akin_heap *heap;
    uint64_t version; /* Greater than that of the view that it was drafted from. */
    akin_mask *live;

    akin_id_kind ids;
    int64_t next_id; /* Above every integer id that there has been, short of the greatest. */
    int64_t next_number;
    uint32_t next_ordinal;
    bool ids_are_ordinals; /* As after a plain load, which spares hits their lookups. */

    size_t page_count, page_capacity;
    akin_page **pages; /* By number. */
} akin_view;

/* A draft with the rows of `from`, which may be NULL. Rows that are put in it must have taken their
 * slots by now. */
akin_status akin_view_draft(akin_heap *heap, const akin_view *from, akin_view **out,
                            akin_error *err);
/* Replaces the row of that ordinal, or adds one whose ordinal is above all others. */
akin_status akin_view_put(akin_view *draft, const akin_row *row, akin_error *err);
akin_status akin_view_remove(akin_view *draft, uint32_t ordinal, akin_error *err);
void akin_view_seal(akin_view *draft);
/* Accepts NULL. It may leave dead pages in the heap. */
void akin_view_release(akin_view *view);

/* NULL if there is no such row. In a draft it is valid until the next change. */
const akin_row *akin_view_find(const akin_view *view, uint32_t ordinal);

/* Starts to fetch what akin_view_find will read, unless rows have been removed before that one. */
static inline void akin_view_prefetch(const akin_view *view, uint32_t ordinal) {
    if (ordinal / AKIN_PAGE_ORDINALS >= view->page_count)
        return;
    const akin_page *page = view->pages[ordinal / AKIN_PAGE_ORDINALS];
    uintptr_t row = (uintptr_t)page->rows + ordinal % AKIN_PAGE_ORDINALS * sizeof(akin_row);
    __builtin_prefetch(page);
    __builtin_prefetch(
        (const void *)row); // NOLINT(performance-no-int-to-ptr): it may be past the end
}

/* How many rows are in those pages of `old` that `new` does not share. */
size_t akin_view_rows_replaced(const akin_view *old, const akin_view *new);

/* Goes through the differences between two views, by ordinal. */
typedef struct {
    const akin_view *old, *new;
    size_t old_page, new_page;
    uint32_t old_row, new_row;
} akin_difference;

static inline bool akin_difference_has_ended(const akin_difference *d) {
    return d->old_page == d->old->page_count && d->new_page == d->new->page_count;
}

/* Takes one short step, which may find a row that is new or changed, or one that has gone. */
void akin_difference_step(akin_difference *d, const akin_row **put, const akin_row **gone);
