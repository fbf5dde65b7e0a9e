/* Counts the main memory of ids and attributes against memory.attributes. Any thread may take and
 * return memory, but the caches belong to the event loop. */
#pragma once

#include "protocol/error.h"

#include <stdatomic.h>

/* An intrusive least-recently-used list, with the total size of its items. */
typedef struct akin_cache akin_cache;

typedef struct akin_cached {
    struct akin_cached *newer, *older;
    size_t bytes;
    /* Must remove the item from the cache and from its owner, and free it. */
    void (*evict)(akin_cache *cache, struct akin_cached *item);
} akin_cached;

struct akin_cache {
    akin_cached *newest, *oldest;
    /* A column adds its bytes here itself, since workers build it, and it may outlive its place in
     * the list. */
    atomic_size_t bytes;
};

/* Adds the item as the most recently used. */
void akin_cache_add(akin_cache *cache, akin_cached *item);
void akin_cache_remove(akin_cache *cache, akin_cached *item);

typedef struct {
    atomic_size_t used;
    /* Room that is kept free for each row. A write copies every page of rows that it changes, and
     * so needs that room even if it only deletes. */
    atomic_size_t reserved;
    size_t limit;
    /* The filter caches. They shrink as rows grow, so they never block a write. */
    akin_cache columns, masks;
} akin_budget;

/* What memory is taken for. A full store must still be loaded, searched and emptied, so only growth
 * stops at the limit. */
typedef enum {
    AKIN_TO_GROW,
    AKIN_TO_RECOVER, /* Loading, deleting and shrinking may go up to twice the limit. */
    AKIN_TO_SERVE,   /* Pages have their reserve and the index is small, so neither is refused. */
} akin_budget_use;

static inline size_t akin_budget_spent(const akin_budget *budget) {
    return budget->used + budget->reserved;
}

static inline bool akin_budget_is_overdrawn(const akin_budget *budget) {
    return akin_budget_spent(budget) > budget->limit + budget->limit / 16;
}

/* Fails if so many more bytes would pass the limit for that use. */
akin_status akin_budget_check(const akin_budget *budget, akin_budget_use use, size_t bytes,
                              akin_error *err);
/* Counts memory that the caller allocates itself. The caller later subtracts it from `used`. */
akin_status akin_budget_count(akin_budget *budget, akin_budget_use use, size_t bytes,
                              akin_error *err);
/* Counts and allocates zeroed memory. */
akin_status akin_budget_take(akin_budget *budget, akin_budget_use use, size_t bytes, void **out,
                             akin_error *err);
void akin_budget_give_back(akin_budget *budget, void *memory, size_t bytes);

/* These return the most that each cache may take now, which is a share of the limit and falls as
 * rows fill it. Masks save more work than columns, so columns are evicted first. */
size_t akin_budget_for_masks(const akin_budget *budget);
size_t akin_budget_for_columns(const akin_budget *budget);
void akin_budget_shrink_caches(akin_budget *budget);
