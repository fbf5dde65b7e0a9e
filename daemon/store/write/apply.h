/* Applies one write's changes to a draft, in order, and counts what they do. */
#pragma once

#include "daemon/store/write/change.h"

typedef struct {
    akin_collection *collection;
    akin_view *draft;
    akin_pending_write *pending;
    akin_change *change; /* The current change, or NULL when all have been applied. */
    size_t next;         /* The change's next row, or for a filter the draft's next page. */
    /* Finds the rows of a filter, and sets them in its mask. While it is `away`, the caller's loop
     * task must leave the loop, and the scan brings it back. */
    akin_row_scan scan;
} akin_applier;

akin_applier akin_applier_begin(akin_collection *collection, akin_view *draft,
                                akin_pending_write *pending);
/* Applies a few rows, or one step of a filter. After a failure the draft must be discarded. */
akin_status akin_applier_step(akin_applier *applier, akin_loop_task *caller, akin_error *err);
/* Needed only for an applier that is abandoned before it has finished. */
void akin_applier_destroy(akin_applier *applier);
