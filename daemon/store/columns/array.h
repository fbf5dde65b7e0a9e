/* The growing arrays of a column, and the count of its memory. */
#pragma once

#include "daemon/store/data/budget.h"

typedef struct {
    akin_budget *budget;
    atomic_size_t bytes;
    size_t most;
    /* The event loop has the column. It has no time to move a large array, so growing one fails. */
    bool is_on_loop;
} akin_column_memory;

/* Counts and allocates zeroed memory. Returns NULL if there is no room. */
void *akin_column_take(akin_column_memory *memory, size_t bytes);
/* The same for memory that the caller has allocated. It is freed if there is no room. */
void *akin_column_adopt(akin_column_memory *memory, void *block, size_t bytes);
void akin_column_give_back(akin_column_memory *memory, void *block, size_t bytes);

typedef struct {
    void *items;
    size_t size, capacity; /* In bytes. */
} akin_column_array;

/* These return false if there is no room. */
bool akin_column_resize(akin_column_array *array, size_t capacity, akin_column_memory *memory);
bool akin_column_append(akin_column_array *array, const void *items, size_t bytes,
                        akin_column_memory *memory);

static inline bool akin_column_append_key(akin_column_array *array, uint64_t key,
                                          akin_column_memory *memory) {
    if (array->size + sizeof key >= array->capacity)
        return akin_column_append(array, &key, sizeof key, memory);
    ((uint64_t *)array->items)[array->size / sizeof key] = key;
    array->size += sizeof key;
    return true;
}

/* Returns what a new column's array should hold, so that writes need not move it for a while. */
static inline size_t akin_with_headroom(size_t size) {
    return size + size / 4 + 64;
}
