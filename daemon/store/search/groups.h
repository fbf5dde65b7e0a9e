/* The best row of each distinct value of an attribute. */
#pragma once

#include "daemon/store/filter/condition.h"
#include "daemon/store/state/view.h"

/* What has been found for one query so far, best first. */
typedef struct {
    akin_hit *hits;
    size_t count;
} akin_hit_list;

/* Goes through hits that are no better than any seen before, and adds the first of each new value
 * to `found`, until that has k. */
akin_status akin_groups_add(akin_hit_list *found, size_t k, akin_hit_list hits,
                            const akin_view *view, const akin_datum *path, akin_error *err);
/* A filter for the rows whose values have not been found. */
akin_status akin_groups_others(akin_hit_list found, const akin_view *view, const akin_datum *path,
                               akin_condition **out, akin_error *err);
