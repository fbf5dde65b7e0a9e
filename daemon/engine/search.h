/* One pass of a search: as many of the queries as scratch memory and fairness allow. */
#pragma once

#include "daemon/engine/table.h"

/* One committed state of a table. It never changes; the store counts its references. */
typedef struct {
    size_t references;
    uint64_t version; /* From 1, and different for each state of a table. */
    size_t rows;
    uint32_t tiles;
    uint64_t live[]; /* [tiles * 4] */
} akin_view;

typedef struct {
    akin_job job;
    akin_table *table;
    const akin_view *view;
    akin_input queries;
    uint32_t k; /* At most view->rows. */

    /* The job answers the first `answered` queries. */
    size_t answered;
    akin_query_state *states; /* [answered]. Free it, after a failure too. */
    const akin_hit *hits;     /* [answered][k], in the same block. */
} akin_search_job;

extern const akin_job_kind akin_search_kind;

/* Before a pass runs: how many hits it can bring. */
size_t akin_search_most_hits(const akin_search_job *pass);
