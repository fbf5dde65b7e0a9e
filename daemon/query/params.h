/* The parameters of a search, as plain data. */
#pragma once

#include "daemon/engine/search/search.h"
#include "daemon/query/queries.h"
#include "protocol/query_options.h"

enum { AKIN_PAGED_HITS = 1 << 18 }; /* The most hits in one window, when k is AKIN_ALL. */

/* The request owns all that this points to, and keeps it until the search has ended. */
typedef struct {
    akin_snapshot snapshot;
    akin_mask *rows; /* The rows that may be hits. */
    akin_queries queries;
    akin_query_options options; /* k may be AKIN_ALL if there is a threshold and no grouping. */
    akin_criteria *own;         /* Optional: a further filter for each query. */
    bool in_background;         /* The passes run at low priority. */

    /* The rest serves dedupe, and needs a threshold. */
    bool later_slots_only; /* A stored query sees only the slots after its own: half the work. */
    bool finds_copies;     /* A hit has the same l2 fields as its query, and shares a field. */
    uint32_t first_slot;   /* None of `rows` lies before this slot, so passes begin there. */
} akin_search_params;

/* The most hits that one window can hold, if each query has up to k. */
static inline size_t akin_most_hits(const akin_search_params *params, size_t k) {
    size_t queries = akin_min(params->queries.count, AKIN_PASS_QUERIES);
    return akin_min(queries * akin_min(k, params->snapshot.view->live->rows),
                    params->options.k == AKIN_ALL ? AKIN_PAGED_HITS : AKIN_PASS_HITS);
}
