/* A deferred filter narrows a query's mask only once its pass runs. The host then need not make a
 * mask of its own for each query, which would take longer than the search.
 *
 * The loop's thread owns all of this, and keeps it unchanged until the job has ended. */
#pragma once

#include "kernels/common/filter.h"

/* One state of a column of keys, in host memory. The engine may keep a copy on the card, and brings
 * that up to date by sending the blocks whose serial numbers differ. No serial number is 0. */
typedef struct {
    uint64_t identity; /* Shared by all states of one column, and by no other column. */
    uint64_t serial;   /* Of this state. A later state has a greater one. */
    size_t block_count;
    akin_key_blocks blocks;
    const uint64_t *block_serials; /* A block that has changed has a new one. */
} akin_key_column;

typedef struct {
    const uint32_t *slots;
    size_t count;
} akin_slots_given;

/* If `only.slots` is set, a row of the mask passes if it is among those, which are distinct, and
 * nothing else is used. Otherwise it must pass the program, and not be in `exclude`. */
typedef struct {
    akin_slots_given only, exclude;
    const akin_filter_step *steps;
    size_t step_count;
    /* Each has blocks for all of the mask's slots. Together they must fit akin_key_cache_room. */
    const akin_key_column *const *columns;
    size_t column_count;
} akin_deferred_filter;

static inline akin_slots_given akin_deferred_slots(const akin_deferred_filter *filter) {
    return filter->only.slots ? filter->only : filter->exclude;
}
