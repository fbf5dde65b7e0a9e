/* An evaluation finds the rows of a view that pass one predicate, in the quickest way that it has.
 *
 * It looks in the cache of masks first. It then uses the view's columns, and has those built that
 * are missing. Where the columns leave something open, the matcher reads the rows that are left, if
 * they are few, and otherwise all rows. */
#pragma once

#include "daemon/store/collection.h"
#include "daemon/store/filter/column_builds.h"
#include "daemon/store/filter/column_scan.h"
#include "daemon/store/filter/scan.h"

typedef struct {
    akin_collection *collection;
    akin_view *view; /* It may be a draft, if that stays as it is until the evaluation has ended. */
    const akin_predicate *predicate;
    akin_loop_task *owner;      /* The loop task that calls akin_evaluation_step. */
    akin_account *account;      /* Optional: pays for the memory. */
    bool deletes;               /* The rows that pass will be lost, so the checks are stricter. */
    bool may_defer;             /* Whether the result may have a program. */
    const akin_deferral *among; /* Optional: a list of the only slots that are of interest. */

    /* The rest must be zero at first. The rows that pass are those in both results. A list comes
     * without a mask, keeps within `among`, and unless it may be deferred has only live slots. */
    bool done;
    akin_mask *mask; /* Sealed, or NULL for all rows. */
    akin_deferral *deferred;

    int stage;
    size_t bytes; /* What the account has been charged. */
    akin_build_waiter waiter;
    akin_column_scan columns;
    akin_row_scan rows;
    akin_view *few; /* Has only the rows that the columns have left, in one page. */
} akin_evaluation;

akin_status akin_evaluation_step(akin_evaluation *evaluation, akin_error *err);

/* While this is true, the owner must leave the loop's tasks, and may not destroy the evaluation.
 * The evaluation adds it to them again. */
static inline bool akin_evaluation_is_away(const akin_evaluation *evaluation) {
    return evaluation->waiter.task || evaluation->rows.away;
}

/* Also releases the results, unless the caller has taken them. Accepts a zeroed evaluation, and
 * leaves one. */
void akin_evaluation_destroy(akin_evaluation *evaluation);
