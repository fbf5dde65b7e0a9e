#include "daemon/store/data/cache.h"

void akin_cache_add(akin_cache *cache, akin_cached *item) {
    item->newer = NULL;
    item->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = item;
    cache->newest = item;
    cache->bytes += item->bytes;
}

void akin_cache_remove(akin_cache *cache, akin_cached *item) {
    *(item->newer ? &item->newer->older : &cache->newest) = item->older;
    *(item->older ? &item->older->newer : &cache->oldest) = item->newer;
    cache->bytes -= item->bytes;
}

void akin_cache_shrink(akin_cache *cache, size_t bytes) {
    while (cache->bytes > bytes)
        cache->oldest->evict(cache, cache->oldest);
}
