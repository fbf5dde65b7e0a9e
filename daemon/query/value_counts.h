/* Counts the rows that have each value at a path, in a hash table, and sorts the values by count.
 * Values are equal, and a row has a value, when a filter would say so. */
#pragma once

#include "daemon/query/sorter.h"

typedef struct {
    akin_datum key;     /* The value as it is compared. */
    akin_datum written; /* The value as the earliest of its rows has it. */
    uint32_t rows;
    uint32_t last_ordinal; /* Of the last row that was counted, which may have the value twice. */
    uint32_t hash;
} akin_counted_value;

/* The caller fills in the sorter, whose items become akin_counted_values, and zeroes the rest. */
typedef struct {
    akin_sorter sorter;
    size_t values, capacity, offered;
    uint32_t *buckets; /* [2 * capacity]. Each is 0, or 1 more than the index of an item. */
} akin_value_counts;

/* Memory is counted as it is taken, in the requester's account. */
void akin_value_counts_start(akin_value_counts *counts);
/* Accepts counts that are zeroed. */
void akin_value_counts_destroy(akin_value_counts *counts);
