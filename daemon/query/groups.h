/* The best row of each distinct value of an attribute.
 *
 * The values that have been met are kept in a search tree, where they point into their rows. The
 * work goes in steps that are short however many hits there are, and however large their values. */
#pragma once

#include "daemon/store/filter/condition.h"
#include "daemon/store/state/view.h"

/* What has been found for one query so far, best first. */
typedef struct {
    akin_hit *hits;
    size_t count;
} akin_hit_list;

typedef struct akin_groups akin_groups;

/* What the groups and one of their filters take at the most. */
size_t akin_groups_bytes(size_t k);
/* For up to k groups, of one query after another. It borrows the view and the path. Give it back
 * with free(). */
akin_status akin_groups_new(const akin_view *view, const akin_datum *path, size_t k,
                            akin_groups **out, akin_error *err);

/* Sets out to go through hits that are no better than those in `found`, and to add the first of
 * each new value to `found`, until that has k. */
void akin_groups_begin(akin_groups *groups, akin_hit_list *found, size_t k, akin_hit_list hits);
/* Returns whether there is more to do. */
bool akin_groups_step(akin_groups *groups);

/* A filter for the rows whose values the last steps have not found. It points into the view. */
akin_status akin_groups_others(const akin_groups *groups, akin_condition **out, akin_error *err);
