/* Small blocks that the loop's thread has freed, kept for its next requests. glibc keeps only seven
 * of a size at hand, and beyond that costs a crowd of small requests a quarter of their time.
 * A block from here may be given to free, and one from malloc may be given back here. */
#pragma once

#include <stddef.h>

enum { AKIN_FREE_LIST_LARGEST = 16384 }; /* Larger blocks go straight to malloc and free. */

/* These stand in for malloc, calloc and free. */
void *akin_free_list_take(size_t bytes);
void *akin_free_list_take_zeroed(size_t bytes);
void akin_free_list_give(void *block);
/* Quicker, for a block that was taken from here with that size. */
void akin_free_list_give_sized(void *block, size_t bytes);
/* For a block that another thread will fill. It leaves the loop's cache as it is. */
void *akin_free_list_take_for_others(size_t bytes);
