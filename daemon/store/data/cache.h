/* Things that can be made again, listed by their last use so that the oldest can give way. The
 * loop's thread owns them. */
#pragma once

#include <stddef.h>

typedef struct akin_cache akin_cache;

typedef struct akin_cached {
    struct akin_cached *newer, *older;
    size_t bytes;
    /* Takes it out of the cache and out of wherever else it is kept, and frees it. */
    void (*evict)(akin_cache *cache, struct akin_cached *item);
} akin_cached;

struct akin_cache {
    akin_cached *newest, *oldest;
    size_t bytes;
};

/* As the newest. */
void akin_cache_add(akin_cache *cache, akin_cached *item);
void akin_cache_remove(akin_cache *cache, akin_cached *item);
/* Evicts the oldest items until the rest take at most `bytes`. */
void akin_cache_shrink(akin_cache *cache, size_t bytes);
