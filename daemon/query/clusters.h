/* The connected groups of a slot list's rows, by union-find. The smaller tree goes under the
 * larger, so no order of pairs can make a path, and with it a turn of the loop, long. */
#pragma once

#include "daemon/query/slot_list.h"

typedef struct {
    const akin_slot_list *slot_list; /* By slot. Rows are known by their places in it. */
    /* Each is indexed by a place plus one, and the links hold the same, or 0 for none. */
    uint32_t *parent;
    uint32_t *first; /* Of a root: its group's earliest row. */
    union {
        uint32_t *descendants; /* Of a root, while pairs are joined. */
        uint32_t *next;        /* Afterwards: the group's next row by ordinal. */
    };
    size_t chained_pages;
    size_t page, row; /* Where the listing looks for its next group. */
    uint32_t member;  /* The next of the group that it is in, plus one. */
    int64_t begun;    /* How many groups it has come to. */
} akin_clusters;

static inline size_t akin_clusters_bytes(size_t rows) {
    return 3 * rows * sizeof(uint32_t);
}

/* Destroy them after a failure too. */
akin_status akin_clusters_init(akin_clusters *clusters, const akin_slot_list *slot_list,
                               akin_error *err);
void akin_clusters_destroy(akin_clusters *clusters);

void akin_clusters_join(akin_clusters *clusters, const akin_row *a, const akin_row *b);
/* After the last join: a short step that readies the listing. Returns whether it needs more. */
bool akin_clusters_chain(akin_clusters *clusters);

/* The listing goes through the groups of two or more, and through each, by ordinal. Each call is
 * one step, which may give no row. The row's group is number `begun - 1`. */
const akin_row *akin_clusters_next(akin_clusters *clusters);
bool akin_clusters_have_ended(const akin_clusters *clusters);
