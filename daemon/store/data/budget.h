/* The main memory that ids and attributes take, counted against its limit. Any thread. */
#pragma once

#include "daemon/store/data/cache.h"
#include "protocol/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t used;
    size_t limit;
    akin_cache columns, masks; /* The loop's. They give way to rows, so never keep a write out. */
} akin_budget;

/* A full store must still be loaded, searched and emptied, so not every use stops at the limit. */
typedef enum {
    AKIN_TO_GROW,
    AKIN_TO_RECOVER, /* Loading, deleting and shrinking: up to twice the limit. */
    AKIN_TO_SERVE,   /* Pages and the index, which the rows bound. Never refused. */
} akin_use;

static inline bool akin_budget_is_overdrawn(const akin_budget *budget) {
    return budget->used > budget->limit + budget->limit / 16;
}

/* For memory that is allocated elsewhere. Subtract it from `used` in the end. */
akin_status akin_budget_count(akin_budget *budget, akin_use use, size_t bytes, akin_error *err);
/* Zeroed memory. */
akin_status akin_budget_take(akin_budget *budget, akin_use use, size_t bytes, void **out,
                             akin_error *err);
void akin_budget_give_back(akin_budget *budget, void *memory, size_t bytes);

/* The most that each cache may take now: a share of the limit, and less as rows fill it. Masks save
 * more work than columns, so columns give way first. */
size_t akin_budget_for_masks(const akin_budget *budget);
size_t akin_budget_for_columns(const akin_budget *budget);
/* Holds both caches to that. */
void akin_budget_shrink_caches(akin_budget *budget);
