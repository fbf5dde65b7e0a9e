/* Goes through a query's hits, and keeps the first few hits of each distinct value of an attribute.
 *
 * The values seen so far are kept in a search tree, where they point into their rows. The work goes
 * in steps that are short however many hits there are, and however large their values. */
#pragma once

#include "daemon/query/operator.h"

typedef struct akin_distinct akin_distinct;

/* The most memory that k values and one filter of akin_distinct_addable_rows take. */
size_t akin_distinct_bytes(size_t k);
/* Makes room for k values, to be used by one query after another. It borrows the view and the
 * path's text. Give it back with free(). */
akin_status akin_distinct_new(const akin_view *view, akin_datum path, size_t k, size_t per_group,
                              akin_distinct **out, akin_error *err);

/* The groups of one query so far, in the order of their best hits. */
typedef struct {
    akin_hit *hits;  /* [k][per_group] */
    uint32_t *sizes; /* [k]: how many hits each group has. */
    size_t count;
} akin_groups_found;

/* Starts to read the values of `found`, and then to add `hits` to it, until it has k full groups.
 * `hits` must be the best of some rows that include all those of akin_distinct_addable_rows. */
void akin_distinct_begin(akin_distinct *distinct, akin_groups_found *found, size_t k,
                         akin_hit_list hits);
/* Returns whether there is more to do. */
bool akin_distinct_step(akin_distinct *distinct);
bool akin_distinct_is_full(const akin_distinct *distinct);

/* Makes a filter that passes the rows that could still be added: those of groups that are not full,
 * and of new ones until there are k. It points into the view. */
akin_status akin_distinct_addable_rows(const akin_distinct *distinct, akin_predicate **out,
                                       akin_error *err);
