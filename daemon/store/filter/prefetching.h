/* The way from a value to its slots leads through a hash table, an entry, a text and a bucket, and
 * each would wait for memory. A search whose queries have their own filters therefore takes several
 * of them along that way together, shortly before it evaluates them one by one. */
#pragma once

#include "daemon/store/filter/selection.h"

enum { AKIN_FILTERS_PREFETCHED = 32 };

/* Takes up to AKIN_FILTERS_PREFETCHED criteria. It helps those whose first condition is an equality
 * on the same path, which is how queries usually name their tenants. */
void akin_prefetch_filters(const akin_view *view, const akin_criteria *criteria, size_t count);
