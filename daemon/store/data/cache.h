/* An intrusive least-recently-used list, with the total size of its items. It belongs to the event
 * loop's thread. */
#pragma once

#include <stddef.h>

typedef struct akin_cache akin_cache;

typedef struct akin_cached {
    struct akin_cached *newer, *older;
    size_t bytes;
    /* Must remove the item from the cache and from its owner, and free it. */
    void (*evict)(akin_cache *cache, struct akin_cached *item);
} akin_cached;

struct akin_cache {
    akin_cached *newest, *oldest;
    size_t bytes;
};

/* Adds the item as the most recently used. */
void akin_cache_add(akin_cache *cache, akin_cached *item);
void akin_cache_remove(akin_cache *cache, akin_cached *item);
/* Evicts the oldest items until the rest take at most `bytes`. */
void akin_cache_shrink(akin_cache *cache, size_t bytes);
