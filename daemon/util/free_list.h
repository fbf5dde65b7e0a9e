/* Small blocks that the loop's thread has freed, kept for its next requests. glibc keeps only seven
 * of a size at hand, and beyond that costs a crowd of small requests a quarter of their time.
 * A block from here may be given to free, and one from malloc to akin_free_list_give. */
#pragma once

#include <stddef.h>

enum { AKIN_FREE_LIST_LARGEST = 16384 }; /* Larger blocks go straight to malloc and free. */

/* These stand in for malloc, calloc and free. */
void *akin_free_list_take(size_t bytes);
void *akin_free_list_take_zeroed(size_t bytes);
void akin_free_list_give(void *block);
/* A quicker akin_free_list_give, only for a block that was taken from here with these `bytes`.
 * One from malloc may be smaller than its size class, which fails an assertion. */
void akin_free_list_give_sized(void *block, size_t bytes);
/* akin_free_list_take also prefetches the block that it will give next. This does not, so it suits
 * blocks that another thread will fill. */
void *akin_free_list_take_without_prefetch(size_t bytes);
