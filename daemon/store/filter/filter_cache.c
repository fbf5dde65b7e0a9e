#include "daemon/store/filter/filter_cache.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MAX_CACHED_MASKS = 64 };
#define MAX_CACHED_FILTER AKIN_MIB

typedef struct akin_cached_mask {
    struct akin_cached_mask *next;
    akin_filter_cache *filter_cache;
    akin_cached cached;
    akin_mask *mask;
    uint64_t version;
    uint64_t hash; /* The source's hash, which saves comparing long sources that nearly agree. */
    size_t source_size;
    uint8_t source[];
} cached_mask;

static bool can_cache(const akin_predicate *filter) {
    return filter->source && filter->source_size <= MAX_CACHED_FILTER;
}

/* Finds the filter's entry, and marks it as the most recently used. */
static cached_mask *look_up(akin_filter_cache *filter_cache, const akin_predicate *filter) {
    if (!filter_cache->first || !can_cache(filter))
        return NULL;
    uint64_t hash = XXH3_64bits(filter->source, filter->source_size);
    for (cached_mask **link = &filter_cache->first, *entry; (entry = *link); link = &entry->next) {
        if (entry->hash != hash || entry->source_size != filter->source_size ||
            memcmp(entry->source, filter->source, filter->source_size) != 0)
            continue;
        akin_cache_remove(&filter_cache->budget->masks, &entry->cached);
        akin_cache_add(&filter_cache->budget->masks, &entry->cached);
        *link = entry->next;
        entry->next = filter_cache->first;
        return filter_cache->first = entry;
    }
    return NULL;
}

static void remove_entry(cached_mask **link) {
    cached_mask *entry = *link;
    *link = entry->next;
    akin_cache_remove(&entry->filter_cache->budget->masks, &entry->cached);
    akin_mask_release(entry->mask);
    free(entry);
}

static void evict(akin_cache *cache, akin_cached *item) {
    (void)cache;
    cached_mask *entry = AKIN_CONTAINER(item, cached_mask, cached),
                **link = &entry->filter_cache->first;
    while (*link != entry)
        link = &(*link)->next;
    remove_entry(link);
}

void akin_filter_cache_clear(akin_filter_cache *filter_cache) {
    while (filter_cache->first)
        remove_entry(&filter_cache->first);
}

akin_mask *akin_filter_cache_find(akin_filter_cache *filter_cache, const akin_predicate *filter,
                                  const akin_view *view) {
    const cached_mask *entry = look_up(filter_cache, filter);
    return entry && entry->version == view->version ? akin_mask_hold(entry->mask) : NULL;
}

bool akin_filter_cache_has(akin_filter_cache *filter_cache, const akin_predicate *filter) {
    return look_up(filter_cache, filter) != NULL;
}

const akin_mask *akin_filter_cache_find_older(akin_filter_cache *filter_cache,
                                              const akin_predicate *filter, const akin_view *view,
                                              uint64_t *version) {
    const cached_mask *entry = look_up(filter_cache, filter);
    if (!entry || entry->version > view->version)
        return NULL;
    *version = entry->version;
    return entry->mask;
}

void akin_filter_cache_add(akin_filter_cache *filter_cache, const akin_predicate *filter,
                           const akin_view *view, akin_mask *mask) {
    const cached_mask *known = look_up(filter_cache, filter);
    if (!can_cache(filter) || (known && known->version >= view->version))
        return;
    if (known)
        remove_entry(&filter_cache->first);
    size_t bytes = sizeof(cached_mask) + filter->source_size + akin_mask_bytes(mask);
    cached_mask *entry = bytes <= akin_budget_for_masks(filter_cache->budget)
                             ? malloc(sizeof *entry + filter->source_size)
                             : NULL;
    if (!entry)
        return;
    *entry = (cached_mask){
        filter_cache->first,  filter_cache,  {.bytes = bytes, .evict = evict},
        akin_mask_hold(mask), view->version, XXH3_64bits(filter->source, filter->source_size),
        filter->source_size};
    memcpy(entry->source, filter->source, filter->source_size);
    filter_cache->first = entry;
    akin_cache_add(&filter_cache->budget->masks, &entry->cached);
    cached_mask **link = &entry->next;
    for (size_t count = 1; *link && count < MAX_CACHED_MASKS; count++)
        link = &(*link)->next;
    if (*link)
        remove_entry(link);
    akin_budget_shrink_caches(filter_cache->budget);
}
