/* The rows that a query may be compared with, where rows can lack fields.
 *
 * A missing field adds nothing to a weighted sum, and under l2 that would be a perfect match. Such
 * rows are therefore masked before the search, so the kernels' bounds need not know of the rule and
 * k hits come whenever k rows qualify. Queries with the same fields share a mask. */
#pragma once

#include "daemon/store/collection.h"

/* Sets of fields, with bit f for field f. A row passes if it has all of the first, none of the
 * second, and, where `needs_any` is set, at least one of the third. */
typedef struct {
    unsigned all, none, any;
    bool needs_any;
} akin_field_rule;

typedef struct {
    const akin_slots *slots;
    akin_mask *rows; /* The caller owns it. */
    bool is_mutual;
    unsigned weighted, l2; /* The fields whose weight is above 0, and those of them under l2. */
    unsigned universal;    /* The fields that none of `rows` lacks. */

    size_t made, capacity; /* Beyond the capacity, a new mask replaces the oldest. */
    struct {
        akin_field_rule rule;
        akin_mask *mask;
    } * cache; /* NULL until the first, since most searches need none. */
} akin_field_masks;

/* The most memory that the cache takes for a search of `rows` with this many queries. */
size_t akin_field_masks_bytes(const akin_collection *collection, const akin_mask *rows,
                              size_t queries);

/* With `is_mutual`, which dedupe sets, the query must also have the row's l2 fields, and the two
 * must share a field. */
void akin_field_masks_init(akin_field_masks *masks, const akin_collection *collection,
                           akin_mask *rows, const double *weights, bool is_mutual);
/* Finds the rows for a query that has these fields. The caller releases the mask, which is `rows`
 * itself if all of them qualify. */
akin_status akin_field_masks_get(akin_field_masks *masks, unsigned query_fields, akin_mask **out,
                                 akin_error *err);
/* Accepts a zeroed struct, and leaves the struct zeroed. */
void akin_field_masks_destroy(akin_field_masks *masks);
