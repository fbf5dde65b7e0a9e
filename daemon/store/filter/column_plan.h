/* A column plan is a predicate in terms of one view's columns. Each of its tests asks whether a row
 * has a key within one range or among some points. The plan tests single slots, and knows which
 * postings hold all the rows of a node.
 *
 * A node that the columns cannot settle is opaque, and is left to the matcher. The plan passes
 * every row that such a node might pass. */
#pragma once

#include "daemon/store/filter/predicate.h"
#include "daemon/store/state/view.h"
#include "protocol/fields.h"

#define AKIN_NO_COVER SIZE_MAX

/* There is one for each node of the predicate. All but `negated` ignore the node's own negation. */
typedef struct {
    akin_column_state *state; /* NULL for a node that joins others, and where there is no column. */
    bool negated;
    bool is_opaque; /* It is, or a descendant is. */

    uint64_t low, high; /* The range, with both ends. It is empty if `low` is greater. */
    uint64_t *points;   /* A hash table, with 0 in its free places. */
    size_t point_count, place_count;
    size_t sources; /* The operands, or entries of the dictionary, that may give points. */
    uint64_t own_places[2];
    const uint64_t *bitmap; /* Of the postings, if the test asks only for one key that has any. */

    /* A node's cover is a set of postings that has all its rows. This is their size. */
    size_t cover;
    bool is_exact;   /* Every row in the cover passes. */
    bool is_outside; /* Its parent's cover does not include this one. */
} akin_column_test;

typedef struct {
    const akin_predicate *predicate;
    size_t column_count;
    struct {
        const akin_datum *path;
        akin_column_state *state; /* Held by the plan. NULL if the view has none. */
        bool wants_postings;
    } columns[AKIN_VIEW_COLUMNS];
    size_t bytes;    /* The most that it takes. */
    size_t row_keys; /* The most keys that it may read for one row. */
    /* Only the matcher knows whether the rows show the filter to be a mistake, so it must read all
     * of them. */
    bool may_be_refused;

    akin_quota quota;           /* Every call subtracts its work. */
    size_t nodes_left, sources; /* The progress of akin_column_plan_translate. */
    akin_column_test tests[];
} akin_column_plan;

/* The plan borrows the predicate. */
akin_status akin_column_plan_new(const akin_predicate *predicate, const akin_view *view,
                                 const akin_field_list *fields, bool deletes,
                                 akin_column_plan **out, akin_error *err);
/* Accepts NULL. */
void akin_column_plan_free(akin_column_plan *plan);
/* Finds the keys of the operands, until the quota is spent. The functions below may be called once
 * no nodes are left. */
akin_status akin_column_plan_translate(akin_column_plan *plan, akin_error *err);

/* Returns those of some live slots that pass a node, including its negation. The slots are bits of
 * one word of a mask. The test at `known` is taken to hold, unless that is SIZE_MAX. */
uint64_t akin_column_plan_test(akin_column_plan *plan, size_t node, size_t word, uint64_t slots,
                               size_t known);

static inline bool akin_column_plan_passes(akin_column_plan *plan, size_t node, uint32_t slot,
                                           size_t known) {
    return akin_column_plan_test(plan, node, slot / 64, (uint64_t)1 << slot % 64, known) != 0;
}

/* An iterator over the posting lists of a node's cover. Set the first two members to that node. */
typedef struct {
    size_t root;
    size_t node, place; /* The last list was one of the test at `node`. */
} akin_cover;

/* Returns false at the end. It may give an empty list instead of taking long. */
bool akin_cover_next(akin_column_plan *plan, akin_cover *cover, akin_posting_list *out);
