/* A sorter visits the rows of a mask on a worker. Its kind makes items of them, and the sorter
 * finds the first few of those in order.
 *
 * The first items so far are kept in a heap with the last of them on top. So a small limit
 * costs one comparison for most items, and no memory for the rest. The work goes in slices of a few
 * milliseconds, so that a long sort keeps no worker from others, and ends with its request. */
#pragma once

#include "daemon/store/collection.h"

typedef struct akin_sorter akin_sorter;

/* What is sorted. A worker calls the functions, which give their items to akin_sorter_offer. */
typedef struct {
    size_t item_bytes;
    int (*compare)(const void *a, const void *b);
    akin_status (*visit)(akin_sorter *sorter, const akin_row *row, akin_error *err);
    /* Optional. Called after the last row, again and again until it returns false. */
    bool (*offer_more)(akin_sorter *sorter);
    bool newest_first; /* The order in which rows are visited. */
    bool needs_path;   /* It is an error if there are rows and none has the path, masked or not. */
} akin_sorter_kind;

struct akin_sorter {
    /* The caller sets these, and holds what they point to until `done` has been called. */
    akin_snapshot snapshot;
    const akin_mask *rows;
    akin_datum path;
    size_t offset, limit; /* The result is up to `limit` items, after the first `offset`. */
    akin_requester *requester;
    void (*done)(akin_sorter *sorter, const akin_error *error); /* On the loop. */

    /* In the end, items[offset] and those after it are in order. */
    void *items;
    size_t count;

    /* The rest is private, and zero at first. */
    const akin_sorter_kind *kind;
    enum { AKIN_VISITING, AKIN_OFFERING, AKIN_SORTING, AKIN_SORTED } stage;
    bool has_path;
    size_t pages_seen, rows_seen, unsorted;
    akin_task task;
};

void akin_sorter_start(akin_sorter *sorter, const akin_sorter_kind *kind);
/* `items` must have room for one more item, unless it has `offset` + `limit` already. */
void akin_sorter_offer(akin_sorter *sorter, const void *item);

static inline size_t akin_sorter_results(const akin_sorter *sorter) {
    return sorter->count - akin_min(sorter->count, sorter->offset);
}

/* Compares two results of akin_comparable_at. Times inside lists and maps count as instants too. */
int akin_compare_values(const akin_datum *a, const akin_datum *b);
/* Accepts a sorter that is zeroed. */
void akin_sorter_destroy(akin_sorter *sorter);
