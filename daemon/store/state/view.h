/* state/ says which rows a collection has, with multi-version concurrency control.
 *
 * A view is one version of a collection: a mask of its live slots, which the kernels read, and its
 * rows in pages (page.h). A commit makes a draft from the last view, changes it and seals it. A
 * sealed view never changes, so a request that holds it sees the same rows, ids and attributes for
 * as long as it runs. A draft copies only the pages that it changes, and shares the rest.
 *
 * Pages hold references to their rows' slots (slots.h), so a slot is reused only when no view shows
 * it. One index (index.h) maps ids to rows for all views. Everything here is changed only on the
 * event loop's thread. Other threads may read a sealed view that the loop holds for them.
 *
 * A version stamp on each row would avoid copying pages, but every scan would have to test it, and
 * a failed write would have to be undone. A failed draft is simply released. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/store/columns/column.h"
#include "daemon/store/state/page.h"
#include "protocol/ids.h"

enum { AKIN_VIEW_COLUMNS = 64 };

typedef struct akin_view {
    size_t references;
    akin_page_pool *pool;
    TAILQ_ENTRY(akin_view) link;
    bool is_sealed;
    uint64_t version; /* Greater than that of the view that it was drafted from. */
    akin_mask *live;

    akin_id_kind ids;
    int64_t next_id; /* Greater than every integer id so far, unless that would overflow. */
    int64_t next_number;
    uint32_t next_ordinal;
    /* True after a load without ids. Hits then need no lookup of their ids. */
    bool ids_are_ordinals;
    bool slots_are_ordinals; /* True until a row is replaced, or takes the slot of another. */

    size_t page_count, page_capacity;
    akin_page **pages; /* Sorted by their numbers. */

    /* Columns are caches, so even a sealed view gains and loses them. Only the loop reads these. */
    size_t column_count;
    akin_column_state *columns[AKIN_VIEW_COLUMNS];
} akin_view;

/* Makes a draft with the rows of `from`, which may be NULL. The draft's mask is sized now, so rows
 * that will be put in it must already have their slots. */
akin_status akin_view_draft(akin_page_pool *pool, const akin_view *from, akin_view **out,
                            akin_error *err);
/* Replaces the row of that ordinal, or adds one whose ordinal is above all others. */
akin_status akin_view_put(akin_view *draft, const akin_row *row, akin_error *err);
akin_status akin_view_remove(akin_view *draft, uint32_t ordinal, akin_error *err);
void akin_view_seal(akin_view *draft);
/* Accepts NULL. It may leave dead pages in the pool, for the collection to free. */
void akin_view_release(akin_view *view);

/* Returns NULL if there is no such row. A draft's row is valid until the draft's next change. */
const akin_row *akin_view_find(const akin_view *view, uint32_t ordinal);

/* The same for many ordinals, whose waits for memory then overlap. It can also prefetch the start
 * of each row's record, which has a string id. */
enum { AKIN_FOUND_AT_ONCE = 128 };
void akin_view_find_many(const akin_view *view, const uint32_t *ordinals, size_t count,
                         bool prefetches_records, const akin_row **out);

/* The slot must be live in the view. Only the loop may call this. */
static inline const akin_row *akin_view_row_in(const akin_view *view, uint32_t slot) {
    return akin_view_find(view, view->pool->slots.ordinals[slot]);
}

/* Returns how many slots the view's masks have. */
static inline size_t akin_view_slots(const akin_view *view) {
    return 64 * akin_mask_words(view->live);
}

/* Returns the view's state of the column for a path, or NULL, and marks that as recently used. */
akin_column_state *akin_view_use_column(const akin_view *view, const akin_datum *path);
/* Holds the state, in place of any other for its path. This may evict another column. */
void akin_view_add_column(akin_view *view, akin_column_state *state);

/* Counts the rows in those pages of `old` that `new` does not share. */
size_t akin_view_rows_replaced(const akin_view *old, const akin_view *new);

/* An iterator over the differences between two views, in the order of ordinals. */
typedef struct {
    const akin_view *old, *new;
    size_t old_page, new_page;
    uint32_t old_row, new_row;
} akin_view_diff;

static inline bool akin_view_diff_has_ended(const akin_view_diff *d) {
    return d->old_page == d->old->page_count && d->new_page == d->new->page_count;
}

/* Takes one short step. Sets *put if it finds a new or changed row, and *gone if a deleted one. */
void akin_view_diff_step(akin_view_diff *d, const akin_row **put, const akin_row **gone);
