/* A search for every hit past a threshold, in pages.
 *
 * A pass finds a page of hits for each query. The first query to fill its page ends the window, and
 * begins the next with the hits below its last. Pages then grow, and shrink again when there is no
 * more need, so few passes are wasted and none has more than a bounded number of hits. */
#pragma once

#include "daemon/engine/search/search.h"

enum { AKIN_PAGED_HITS = 1 << 18 }; /* In one window. */

typedef struct {
    size_t page;
    akin_hit ceiling; /* Of the next window's first query. */
} akin_paging;

akin_paging akin_paging_begin(size_t queries);

/* Takes in a pass, which has a mask for each query. Returns how many of the queries have
 * been dealt with; if `ceiling` is then below UINT64_MAX, the last only in part. */
size_t akin_paging_turn(akin_paging *paging, const akin_search_job *pass);
