/* Turns filters into masks, and keeps the masks that were last used. After a write, a kept mask is
 * brought up to date from the pages that have changed, and the others are not read. */
#pragma once

#include "daemon/store/filter/match.h"
#include "daemon/store/state/view.h"

typedef struct {
    akin_budget *budget;
    struct akin_sieved *first; /* The most recently used. */
} akin_filter_cache;

/* The kept mask of a filter for that very view, held; or NULL. */
akin_mask *akin_filter_cache_find(akin_filter_cache *filter_cache, const akin_condition *filter,
                                  const akin_view *view);
/* Whether it has a mask for any view, which makes one for this view cheap. */
bool akin_filter_cache_knows(akin_filter_cache *filter_cache, const akin_condition *filter);
void akin_filter_cache_clear(akin_filter_cache *filter_cache);

/* A mask in the making. Start it at zero but for the first three. */
typedef struct {
    akin_filter_cache *filter_cache;
    const akin_condition *filter;
    const akin_view *view;
    akin_mask *mask; /* Sealed once it is done. */
    bool done;
    uint64_t known_version; /* Pages up to this version are right in the mask already. */
    size_t page;
    akin_matcher *matcher;
} akin_sifting;

akin_status akin_sifting_step(akin_sifting *sifting, akin_error *err);
/* Releases the mask too, unless that has been taken. Accepts one that is zero. */
void akin_sifting_destroy(akin_sifting *sifting);
