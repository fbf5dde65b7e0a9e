/* One pass of a search: as many of the queries as scratch memory and fairness allow. */
#pragma once

#include "daemon/engine/mask.h"
#include "daemon/engine/table.h"

enum {
    AKIN_PASS_QUERIES = 1024, /* Beyond this, a pass costs no less for each query. */
    AKIN_PASS_HITS = 1 << 20,
};

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_mask *live;
    akin_input queries;
    uint32_t k; /* At most live->rows. With 0 the queries are only judged. */

    /* Optional: query i sees only masks[mask_of[i]], which lies within `live`. The masks are in the
     * order of their first use. */
    akin_mask *const *masks;
    const uint32_t *mask_of;

    /* The job answers the first `answered` queries. */
    size_t answered;
    akin_query_state *states; /* [answered]. Free it, after a failure too. */
    akin_hit *hits;           /* [answered][k], in the same block. */
    uint64_t directory_serial;
} akin_search_job;

extern const akin_job_kind akin_search_kind;

/* Any thread. How many of the queries a pass takes if its scratch has room. */
size_t akin_search_width(const akin_search_job *pass, const akin_backend *backend);
