/* Caches the masks that predicates have lately been turned into. After a write, the matcher can
 * bring one up to date by reading only the pages that have changed. */
#pragma once

#include "daemon/store/filter/predicate.h"
#include "daemon/store/state/view.h"

typedef struct {
    akin_budget *budget;
    struct akin_cached_mask *first; /* The most recently used. */
} akin_filter_cache;

/* Returns a new reference to the filter's cached mask for exactly this view, or NULL. */
akin_mask *akin_filter_cache_find(akin_filter_cache *filter_cache, const akin_predicate *filter,
                                  const akin_view *view);
/* Returns the filter's cached mask for this view or an older one, and that one's version; or NULL.
 * It is valid only until the caller's step ends. */
const akin_mask *akin_filter_cache_find_older(akin_filter_cache *filter_cache,
                                              const akin_predicate *filter, const akin_view *view,
                                              uint64_t *version);
/* Caches a sealed mask, if the budget has room for it. */
void akin_filter_cache_add(akin_filter_cache *filter_cache, const akin_predicate *filter,
                           const akin_view *view, akin_mask *mask);
/* Returns whether the filter has a cached mask for any view, which makes a scan cheap. */
bool akin_filter_cache_has(akin_filter_cache *filter_cache, const akin_predicate *filter);
void akin_filter_cache_clear(akin_filter_cache *filter_cache);
