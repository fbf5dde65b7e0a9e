/* A column scan finds the rows of a column plan, in short steps on the loop.
 *
 * If postings leave few rows, it tests just those, and gives a list. Otherwise it takes the
 * conjuncts one by one. Each goes into a program if it can, or else narrows a mask: by its
 * postings, or failing those slot by slot. A program that may not be deferred then narrows the mask
 * too. */
#pragma once

#include "daemon/store/filter/column_program.h"

typedef struct {
    akin_column_plan *plan; /* The scan owns it. */
    const akin_view *view;
    size_t rows;                /* About how many the view has. */
    size_t longest_list;        /* Postings that leave more rows than this give no list. */
    bool defers;                /* Whether the result may have a program. */
    const akin_deferral *among; /* Optional: a list of the only slots that are of interest. */

    /* The rest must be zero at first. The rows that pass are those in both results. If the plan is
     * opaque, the only result is a list of rows that may pass, and even that may be lacking. */
    bool done;
    akin_mask *mask; /* Sealed, or NULL for all rows. */
    akin_deferral *deferred;

    int stage;
    size_t node;  /* The conjunct that is narrowing the mask. */
    size_t place; /* The next slot, word of the mask or column, as the stage needs. */
    akin_cover cover;
    akin_posting_list postings;
    akin_mask *narrowed;
    akin_column_program *program;
} akin_column_scan;

/* Returns the most memory that the scan takes. */
size_t akin_column_scan_bytes(const akin_column_scan *scan);
akin_status akin_column_scan_step(akin_column_scan *scan, akin_error *err);
/* Also releases the results, unless the caller has taken them. Accepts a zeroed scan, and leaves
 * one. */
void akin_column_scan_destroy(akin_column_scan *scan);
