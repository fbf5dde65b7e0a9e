/* Goes through a query's hits, and keeps the first hit of each distinct value of an attribute.
 *
 * The values seen so far are kept in a search tree, where they point into their rows. The work goes
 * in steps that are short however many hits there are, and however large their values. */
#pragma once

#include "daemon/query/operator.h"

typedef struct akin_distinct akin_distinct;

/* The most memory that k values and one filter of akin_distinct_others take. */
size_t akin_distinct_bytes(size_t k);
/* Makes room for k values, to be used by one query after another. It borrows the view and the
 * path's text. Give it back with free(). */
akin_status akin_distinct_new(const akin_view *view, akin_datum path, size_t k, akin_distinct **out,
                              akin_error *err);

/* Starts to read the values of `found`, and then to add to `found` the first of `hits` that has
 * each new value, until it holds k. A hit with a new value must be no better than those found. */
void akin_distinct_begin(akin_distinct *distinct, akin_hit_list *found, size_t k,
                         akin_hit_list hits);
bool akin_distinct_step(akin_distinct *distinct);

/* Makes a filter for the rows that have a value other than those seen. It points into the view. */
akin_status akin_distinct_others(const akin_distinct *distinct, akin_predicate **out,
                                 akin_error *err);
