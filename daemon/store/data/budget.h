/* The main memory that ids and attributes take, counted against its limit. Any thread. */
#pragma once

#include "protocol/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t used;
    size_t limit;
    size_t columns; /* The loop's. They can be made again, so they never keep a write out. */
} akin_budget;

/* A full store must still be loaded, searched and emptied, so not every use stops at the limit. */
typedef enum {
    AKIN_TO_GROW,
    AKIN_TO_RECOVER, /* Loading, deleting and shrinking: up to twice the limit. */
    AKIN_TO_SERVE,   /* Pages and the index, which the rows bound. Never refused. */
} akin_use;

/* Zeroed memory. */
akin_status akin_budget_take(akin_budget *budget, akin_use use, size_t bytes, void **out,
                             akin_error *err);
void akin_budget_give_back(akin_budget *budget, void *memory, size_t bytes);
