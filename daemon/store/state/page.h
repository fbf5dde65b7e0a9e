/* A page holds the rows of one range of ordinals. Pages are copied on write, so a published page
 * never changes. */
#pragma once

#include "daemon/store/state/slots.h"

#include <sys/queue.h>

enum { AKIN_PAGE_ORDINALS = 1024 };

/* The pool has what all pages of one collection share. */
typedef struct akin_page_pool {
    TAILQ_HEAD(, akin_view) views; /* All that exist, the oldest first. */
    akin_slots slots;
    akin_budget *budget;
    struct akin_page *dead; /* Pages that no view has any more, and that have yet to be freed. */
} akin_page_pool;

typedef struct akin_page {
    uint32_t number; /* Its rows have the ordinals from number * AKIN_PAGE_ORDINALS on. */
    uint32_t count, capacity;
    size_t references;
    uint64_t version; /* The version of the view that made this page. */
    struct akin_page *next_dead;
    akin_row rows[]; /* Sorted by ordinal. Each holds a reference to its slot and its record. */
} akin_page;

/* Makes a copy of `from`, or an empty page if that is NULL. */
akin_status akin_page_new(akin_page_pool *pool, const akin_page *from, uint32_t capacity,
                          akin_page **out, akin_error *err);
/* The last release only adds the page to the pool's dead list, because freeing its rows is slow. */
void akin_page_release(akin_page_pool *pool, akin_page *page);
/* Frees as many dead pages as fit in one turn of the loop. */
void akin_page_pool_free_some(akin_page_pool *pool);

void akin_row_hold(akin_page_pool *pool, const akin_row *row);
void akin_row_release(akin_page_pool *pool, const akin_row *row);

/* Returns where the row with that ordinal would be if the page's gaps were spread evenly. */
static inline uint32_t akin_page_guess(const akin_page *page, uint32_t ordinal) {
    return ordinal % AKIN_PAGE_ORDINALS * page->count / AKIN_PAGE_ORDINALS;
}

/* Returns the index of the row with that ordinal, or the index at which it would be inserted. */
uint32_t akin_page_position(const akin_page *page, uint32_t ordinal);
