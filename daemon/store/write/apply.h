/* Applies one write's changes to a draft, in order, and counts what they do. */
#pragma once

#include "daemon/store/write/change.h"

typedef struct {
    akin_collection *collection;
    akin_view *draft;
    akin_proposal *proposal;
    akin_change *change; /* NULL when it is done. */
    size_t next;         /* The change's next row, or for a filter the draft's next page. */
    akin_matcher *matcher;
} akin_applier;

akin_applier akin_applier_begin(akin_collection *collection, akin_view *draft,
                                akin_proposal *proposal);
/* A short step. After a failure the draft is of no use. */
akin_status akin_applier_step(akin_applier *applier, akin_error *err);
/* For one that is given up before it is done. */
void akin_applier_destroy(akin_applier *applier);
