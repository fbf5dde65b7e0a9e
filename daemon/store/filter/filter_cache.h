/* Turns predicates into masks, and caches the masks that were used last. After a write, a cached
 * mask is brought up to date by reading only the pages that have changed. */
#pragma once

#include "daemon/store/filter/scan.h"

typedef struct {
    akin_budget *budget;
    struct akin_cached_mask *first; /* The most recently used. */
} akin_filter_cache;

/* Returns a new reference to the filter's cached mask for exactly this view, or NULL. */
akin_mask *akin_filter_cache_find(akin_filter_cache *filter_cache, const akin_predicate *filter,
                                  const akin_view *view);
/* Returns whether the filter has a cached mask for any view, which makes a scan cheap. */
bool akin_filter_cache_has(akin_filter_cache *filter_cache, const akin_predicate *filter);
void akin_filter_cache_clear(akin_filter_cache *filter_cache);

/* A filter scan builds a filter's mask with a row scan, and caches it. Set the first six members,
 * and zero the rest. */
typedef struct {
    akin_filter_cache *filter_cache;
    const akin_predicate *filter;
    const akin_field_list *fields;
    const akin_view *view;
    akin_resources *resources;
    akin_loop_task *owner; /* It must leave the loop's tasks while `rows.away` is not 0. */
    akin_mask *mask;       /* The result, which is sealed once `done` is set. */
    bool done;
    akin_row_scan rows;
} akin_filter_scan;

akin_status akin_filter_scan_step(akin_filter_scan *scan, akin_error *err);
/* Also releases the mask, unless the caller has taken it and left NULL. Accepts a zeroed scan. */
void akin_filter_scan_destroy(akin_filter_scan *scan);
