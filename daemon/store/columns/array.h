/* The growing arrays of a column, and the count of its memory. */
#pragma once

#include "daemon/store/data/budget.h"

typedef struct {
    akin_budget *budget;
    size_t bytes, most;
    /* The event loop has the column. It has no time to move a large array, so growing one fails. */
    bool is_on_loop;
} akin_column_memory;

/* Counts and allocates zeroed memory. Returns NULL if there is no room. */
void *akin_column_take(akin_column_memory *memory, size_t bytes);
void akin_column_give_back(akin_column_memory *memory, void *block, size_t bytes);

typedef struct {
    void *items;
    size_t size, capacity; /* In bytes. */
} akin_column_array;

/* These return false if there is no room. */
bool akin_column_resize(akin_column_array *array, size_t capacity, akin_column_memory *memory);
bool akin_column_append(akin_column_array *array, const void *items, size_t bytes,
                        akin_column_memory *memory);

/* Returns what a new column's array should hold, so that writes need not move it for a while. */
static inline size_t akin_with_headroom(size_t size) {
    return size + size / 4 + 64;
}
