/* Finds the connected components of pairs of rows, by union-find. The smaller tree goes under the
 * larger, so no order of pairs can make a path, and with it a turn of the loop, long. */
#pragma once

#include "daemon/query/slot_list.h"

typedef struct {
    const akin_slot_list *slot_list; /* In order of slot. */
    /* These arrays are indexed by node: a row's index in the list, plus one. Node 0 means none. */
    uint32_t *parent;
    uint32_t *first; /* For a root, its cluster's earliest row. */
    union {
        uint32_t *descendants; /* For a root, while pairs are being joined. */
        uint32_t *next;        /* Afterwards, the cluster's next row by ordinal. */
    };
    size_t chained_pages;
    size_t page, row; /* Where the listing looks for its next cluster. */
    uint32_t member;  /* The next node of the cluster that is being listed. */
    int64_t begun;    /* How many clusters the listing has begun. */
} akin_clusters;

static inline size_t akin_clusters_bytes(size_t rows) {
    return 3 * rows * sizeof(uint32_t);
}

/* Destroy the clusters after a failure too. */
akin_status akin_clusters_init(akin_clusters *clusters, const akin_slot_list *slot_list,
                               akin_error *err);
void akin_clusters_destroy(akin_clusters *clusters);

void akin_clusters_join(akin_clusters *clusters, const akin_row *a, const akin_row *b);
/* After the last join, links each cluster's rows, a short step at a time. Returns whether there is
 * more to do. */
bool akin_clusters_chain(akin_clusters *clusters);

/* Lists the rows of clusters of two or more. Clusters, and the rows in each, come by ordinal. A
 * call is one short step, which may return NULL. The row's cluster is number `begun - 1`. */
const akin_row *akin_clusters_next(akin_clusters *clusters);
bool akin_clusters_have_ended(const akin_clusters *clusters);
