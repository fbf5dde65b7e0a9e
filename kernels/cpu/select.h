/* Selection and sorting of distinct 64-bit keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns a value that exactly k of at least k keys reach. */
uint64_t akin_threshold_of_greatest(const uint64_t *list, size_t count, size_t k);

/* Moves the k greatest of at least k keys to the front, in any order, in linear time whatever the
 * keys. Returns the least of those. */
uint64_t akin_keep_greatest(uint64_t *list, size_t count, size_t k);

void akin_sort_greatest_first(uint64_t *list, size_t count);
