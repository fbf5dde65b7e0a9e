#include "daemon/store/filter/filter_cache.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MASKS_KEPT = 64 };
#define LONGEST_KEPT_FILTER AKIN_MIB

typedef struct akin_sieved {
    struct akin_sieved *next;
    akin_filter_cache *filter_cache;
    akin_cached cached;
    akin_mask *mask;
    uint64_t version;
    uint64_t hash; /* Of the source, which spares the comparison of long ones that nearly agree. */
    size_t source_size;
    uint8_t source[];
} kept;

static bool can_keep(const akin_condition *filter) {
    return filter->source && filter->source_size <= LONGEST_KEPT_FILTER;
}

/* Moves what it finds to the front. */
static kept *look_up(akin_filter_cache *filter_cache, const akin_condition *filter) {
    if (!can_keep(filter))
        return NULL;
    uint64_t hash = XXH3_64bits(filter->source, filter->source_size);
    for (kept **link = &filter_cache->first, *entry; (entry = *link); link = &entry->next) {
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

static void forget(kept **link) {
    kept *entry = *link;
    *link = entry->next;
    akin_cache_remove(&entry->filter_cache->budget->masks, &entry->cached);
    akin_mask_release(entry->mask);
    free(entry);
}

static void evict(akin_cache *cache, akin_cached *item) {
    (void)cache;
    kept *entry = AKIN_CONTAINER(item, kept, cached), **link = &entry->filter_cache->first;
    while (*link != entry)
        link = &(*link)->next;
    forget(link);
}

void akin_filter_cache_clear(akin_filter_cache *filter_cache) {
    while (filter_cache->first)
        forget(&filter_cache->first);
}

akin_mask *akin_filter_cache_find(akin_filter_cache *filter_cache, const akin_condition *filter,
                                  const akin_view *view) {
    const kept *entry = look_up(filter_cache, filter);
    return entry && entry->version == view->version ? akin_mask_hold(entry->mask) : NULL;
}

bool akin_filter_cache_knows(akin_filter_cache *filter_cache, const akin_condition *filter) {
    return look_up(filter_cache, filter) != NULL;
}

static void keep(const akin_sifting *self) {
    akin_filter_cache *filter_cache = self->filter_cache;
    const akin_condition *filter = self->filter;
    const kept *known = look_up(filter_cache, filter);
    if (!can_keep(filter) || (known && known->version >= self->view->version))
        return;
    if (known)
        forget(&filter_cache->first);
    size_t bytes = sizeof(kept) + filter->source_size + akin_mask_bytes(self->mask);
    kept *entry = bytes <= akin_budget_for_masks(filter_cache->budget)
                      ? malloc(sizeof *entry + filter->source_size)
                      : NULL;
    if (!entry)
        return;
    *entry = (kept){filter_cache->first,
                    filter_cache,
                    {.bytes = bytes, .evict = evict},
                    akin_mask_hold(self->mask),
                    self->view->version,
                    XXH3_64bits(filter->source, filter->source_size),
                    filter->source_size};
    memcpy(entry->source, filter->source, filter->source_size);
    filter_cache->first = entry;
    akin_cache_add(&filter_cache->budget->masks, &entry->cached);
    kept **link = &entry->next;
    for (size_t count = 1; *link && count < MASKS_KEPT; count++)
        link = &(*link)->next;
    if (*link)
        forget(link);
    akin_budget_shrink_caches(filter_cache->budget);
}

static akin_status begin(akin_sifting *self, akin_error *err) {
    const kept *entry = look_up(self->filter_cache, self->filter);
    bool helps = entry && entry->version <= self->view->version;
    self->known_version = helps ? entry->version : 0;
    AKIN_TRY(akin_mask_new(self->view->live->tiles, helps ? entry->mask : NULL, &self->mask, err));
    akin_mask_intersect(self->mask, self->view->live);
    return akin_matcher_new(self->filter, self->view->heap->budget, &self->matcher, err);
}

akin_status akin_sifting_step(akin_sifting *sifting, akin_error *err) {
    const akin_view *view = sifting->view;
    if (!sifting->mask)
        AKIN_TRY(begin(sifting, err));
    while (sifting->page < view->page_count &&
           view->pages[sifting->page]->version <= sifting->known_version)
        sifting->page++;
    if (sifting->page == view->page_count) {
        akin_mask_seal(sifting->mask);
        keep(sifting);
        sifting->done = true;
        return AKIN_OK;
    }
    akin_page *page = view->pages[sifting->page];
    const akin_page_bits *bits = akin_matcher_step(sifting->matcher, page);
    for (uint32_t row = 0; bits && row < page->count; row++)
        akin_mask_set(sifting->mask, page->rows[row].slot, akin_page_bit(bits, row));
    sifting->page += bits != NULL;
    return AKIN_OK;
}

void akin_sifting_destroy(akin_sifting *sifting) {
    akin_mask_release(sifting->mask);
    free(sifting->matcher);
    *sifting = (akin_sifting){0};
}
