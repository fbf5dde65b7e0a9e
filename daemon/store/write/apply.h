/* Applies one write's changes to a draft, in order, and counts what they do. */
#pragma once

#include "daemon/store/filter/evaluation.h"
#include "daemon/store/write/change.h"

enum { AKIN_COPIED_ROWS = 256 };

/* Rows whose new slots have yet to get the `fields` that they keep from their old ones. */
typedef struct {
    size_t count;
    unsigned fields;
    uint32_t from[AKIN_COPIED_ROWS], to[AKIN_COPIED_ROWS];
} akin_field_copies;

typedef struct {
    akin_collection *collection;
    akin_view *draft;
    akin_pending_write *pending;
    akin_change *change; /* The current change, or NULL when all have been applied. */
    /* The change's next row. For a filter it is the next slot of its list, or else the draft's next
     * page. */
    size_t next;
    uint32_t rows_left; /* The rows of that page that have yet to be visited, or 0 before it. */
    akin_evaluation evaluation; /* Finds the rows that pass a filter. */
    akin_field_copies copies;
} akin_applier;

akin_applier akin_applier_begin(akin_collection *collection, akin_view *draft,
                                akin_pending_write *pending);
/* Applies a few rows, or one step of a filter. After a failure the draft must be discarded. Before
 * the next step, the caller must make any `copies` and zero their count; and if the evaluation is
 * away on other threads, wait until that schedules `caller` again. */
akin_status akin_applier_step(akin_applier *applier, akin_loop_task *caller, akin_error *err);
/* Needed only for an applier that is abandoned before it has finished. */
void akin_applier_destroy(akin_applier *applier);
