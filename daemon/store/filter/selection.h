/* Which rows a request wants: its filter and its lists of ids, as one mask. */
#pragma once

#include "daemon/store/collection.h"

/* Rows of the view that the request holds. */
typedef struct {
    const akin_row **rows; /* NULL if no list was given. */
    size_t count;
} akin_row_list;

typedef struct {
    akin_condition *where;
    akin_row_list only, exclude;
} akin_criteria;

void akin_criteria_destroy(akin_criteria *criteria);
/* Of the mask that they need. */
size_t akin_criteria_bytes(const akin_criteria *criteria, const akin_view *view);

typedef struct akin_selection {
    akin_snapshot snapshot;        /* Lent, like all that the caller sets. */
    const akin_criteria *criteria; /* Optional. */
    const akin_condition *also;    /* Optional. */
    bool ignores_exclude;
    akin_requester *requester;
    void (*done)(struct akin_selection *selection);

    /* In the end: the caller's to release, or NULL with the cause in `error`. */
    akin_mask *mask;
    akin_error error;

    /* Zero at the first start. */
    size_t filters_applied;
    akin_sifting sifting;
    size_t sifting_bytes; /* That the requester has been charged for it. */
    akin_mask *listed;    /* What the lists leave, while it is being made. */
    size_t rows_listed;
    akin_loop_task loop_task;
} akin_selection;

/* Narrows down `within`. Returns true if it has ended at once; else `done` follows. */
bool akin_selection_start(akin_selection *selection, akin_mask *within);
