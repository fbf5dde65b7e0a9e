/* A row scan runs a predicate's matcher over a view's pages, and writes the outcome into a mask.
 *
 * It goes in rounds of a few milliseconds, in each of which several filter threads take pages. In
 * between, its owner has a turn on the loop, and may give the scan up. Scans therefore share the
 * threads in turn. A scan that is sure to be short takes one round, on the loop itself. */
#pragma once

#include "daemon/store/filter/match.h"
#include "daemon/store/resources.h"
#include "daemon/store/state/view.h"

typedef struct {
    akin_resources *resources;
    akin_loop_task *owner; /* The loop task that calls akin_row_scan_step. */
    const akin_predicate *predicate;
    const akin_field_list *fields;
    const akin_view *view; /* It may be a draft, if that stays as it is until the scan has ended. */
    bool deletes;          /* The rows that pass will be lost, so the checks are stricter. */
    akin_mask *mask;       /* Borrowed. The bits of the rows that are read are set or cleared. */
    uint64_t known_version; /* The mask is already right for pages up to this version. */

    /* The rest must be zero at first. */
    bool done;
    /* The lanes that are on filter threads. While there are any, the owner must leave the loop's
     * tasks, and may not destroy the scan. The scan adds it to them again. */
    size_t away;
    struct akin_scan_lane *lanes;
    size_t lane_count;
    atomic_size_t next_page;
} akin_row_scan;

/* Returns the most memory that a scan takes, beside its mask. */
size_t akin_row_scan_bytes(const akin_predicate *predicate);
/* Starts the next round, or sets `done`. */
akin_status akin_row_scan_step(akin_row_scan *scan, akin_error *err);
/* Accepts a zeroed scan, and leaves one. */
void akin_row_scan_destroy(akin_row_scan *scan);
