/* A table's masks without their needless copies. daemon/engine/search/thinning.h makes and uses
 * them. Unlike all other masks, they belong to the engine's thread. */
#pragma once

#include "daemon/engine/memory/mask.h"

enum { AKIN_THINNED_MASKS = 4 };

typedef struct {
    uint64_t live, source; /* The serial numbers of the table's live mask, and of the original. */
    uint64_t k;
} akin_thinning_key;

typedef struct {
    akin_thinning_key key;
    akin_mask *mask;  /* It has the same best k rows as the original, for any query. Or NULL. */
    akin_mask *draft; /* The next `mask`, thinned up to `next_tile`. Or NULL. */
    uint32_t next_tile;
    uint64_t seed; /* No two drafts share one. */
    bool is_final; /* The last draft dropped too few rows to be kept. */
} akin_thinned_mask;

typedef struct {
    akin_thinned_mask masks[AKIN_THINNED_MASKS];
    size_t oldest;           /* The next of those to be replaced. */
    uint64_t drafts;         /* How many have been begun. */
    size_t heavy_query_rows; /* What heavy queries have wanted to re-score since the last draft. */
    bool has_copies;         /* The last mask that was thinned had many copies. */
} akin_thinning;

static inline void akin_thinned_mask_clear(akin_thinned_mask *thinned) {
    akin_mask_release(thinned->mask);
    akin_mask_release(thinned->draft);
    *thinned = (akin_thinned_mask){0};
}
