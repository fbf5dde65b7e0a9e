/* filter/ decides which rows a request may return, as a mask with one bit for each slot.
 *
 * A filter is what the user writes under "where". It is compiled to a predicate, a tree of tests
 * (compile.c). An evaluation (evaluation.h) finds a predicate's rows. It does that on columns of
 * keys where it can (column_plan.h, column_scan.h), and otherwise runs the matcher (match.h) over
 * the rows themselves (scan.h). A selection, declared here, combines evaluations with the request's
 * lists of ids. For a search it may leave part of that to the pass (deferral.h).
 *
 * Any thread may compile. Columns are read on the loop, in short steps. Rows are read on the filter
 * threads, unless they are few and small.
 *
 * The filter could instead be tested on the hits of a search. But then a search could not promise k
 * hits whenever k rows pass, without an unknown number of passes. */
#pragma once

#include "daemon/store/filter/evaluation.h"

/* A list of rows in the view that the request holds. */
typedef struct {
    const akin_row **rows; /* NULL if no list was given. */
    size_t count;
} akin_row_list;

/* The slots of such rows, in any order and perhaps repeated. It may have slots without a row. */
typedef struct {
    uint32_t *slots;
    size_t count;
} akin_row_slots;

typedef struct {
    akin_predicate *where;
    akin_row_list only;
    akin_row_slots exclude;
} akin_criteria;

static inline bool akin_criteria_has_any(const akin_criteria *criteria) {
    return criteria->where || criteria->only.rows || criteria->exclude.count;
}

void akin_criteria_destroy(akin_criteria *criteria);
size_t akin_criteria_bytes(const akin_criteria *criteria, const akin_view *view);

typedef struct akin_selection {
    akin_snapshot snapshot;        /* Borrowed, like every member that the caller sets. */
    const akin_criteria *criteria; /* An optional filter and lists of ids. */
    const akin_predicate *also;    /* An optional second predicate that rows must pass. */
    bool ignores_exclude;
    bool may_defer; /* Whether the result may have a deferral. */
    akin_requester *requester;
    void (*done)(struct akin_selection *selection);

    /* The result, which the caller must release. It is NULL after a failure, with the cause in
     * `error`. */
    akin_mask *mask;
    akin_deferral *deferred; /* NULL unless it narrows the mask further. */
    akin_error error;

    /* The rest is private, and must be zero at the first start. */
    int stage;
    akin_evaluation evaluation;
    akin_mask *listed; /* The mask that the lists of ids leave, while it is being built. */
    size_t rows_listed;
    akin_loop_task loop_task;
} akin_selection;

/* Selects rows among `within`. Returns true if it has finished already, and otherwise calls `done`
 * later. */
bool akin_selection_start(akin_selection *selection, akin_mask *within);
