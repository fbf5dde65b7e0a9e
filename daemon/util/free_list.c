#include "daemon/util/free_list.h"

#include "daemon/util/prefetch.h"

#include <assert.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SIZE_CLASSES 0 /* Reusing blocks would hide a use after free. */
#else
#define SIZE_CLASSES 33
#endif

enum { LEAST_BYTES = 64, STEPS = 4, BLOCKS_IN_A_CLASS = 1024 };
enum { BYTES_IN_A_CLASS = 2 << 20, MOST_BYTES = 12 << 20 };

/* Block sizes double in STEPS classes, from LEAST_BYTES to AKIN_FREE_LIST_LARGEST. Classes this
 * fine keep most of a request's blocks apart. So one that another core has just read, such as a
 * frame, is seldom reused for a struct that the loop clears, which would have to fetch it back line
 * by line. */
static struct {
    size_t count;
    void *blocks[BLOCKS_IN_A_CLASS];
} classes[SIZE_CLASSES + 1];
static size_t kept_bytes;

static size_t block_bytes(size_t size_class) {
    return (STEPS + size_class % STEPS) * (LEAST_BYTES / STEPS) << size_class / STEPS;
}

/* Returns the greatest class whose blocks are no larger. `bytes` is at least LEAST_BYTES. */
static size_t class_within(size_t bytes) {
    size_t doublings = (size_t)(__builtin_clzl(LEAST_BYTES) - __builtin_clzl(bytes));
    return STEPS * doublings + (bytes >> doublings) / (LEAST_BYTES / STEPS) - STEPS;
}

static size_t class_for(size_t bytes) {
    return bytes > LEAST_BYTES ? class_within(bytes - 1) + 1 : 0;
}

void *akin_free_list_take_without_prefetch(size_t bytes) {
    size_t i = class_for(bytes);
    if (i + 1 > SIZE_CLASSES)
        return malloc(bytes);
    if (!classes[i].count)
        return malloc(block_bytes(i));
    kept_bytes -= block_bytes(i);
    return classes[i].blocks[--classes[i].count];
}

/* In a crowd, the next request takes the next block of the class a few microseconds later. */
void *akin_free_list_take(size_t bytes) {
    enum { MOST_PREFETCHED = 1536 };
    void *block = akin_free_list_take_without_prefetch(bytes);
    size_t i = class_for(bytes);
    if (i + 1 <= SIZE_CLASSES && classes[i].count)
        akin_prefetch_to_write(classes[i].blocks[classes[i].count - 1],
                               bytes < MOST_PREFETCHED ? bytes : MOST_PREFETCHED);
    return block;
}

void *akin_free_list_take_zeroed(size_t bytes) {
    void *block = akin_free_list_take(bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

static void keep(void *block, size_t i) {
    if (i + 1 > SIZE_CLASSES || classes[i].count == BLOCKS_IN_A_CLASS ||
        classes[i].count * block_bytes(i) >= BYTES_IN_A_CLASS || kept_bytes >= MOST_BYTES) {
        free(block);
        return;
    }
    kept_bytes += block_bytes(i);
    classes[i].blocks[classes[i].count++] = block;
}

void akin_free_list_give(void *block) {
    size_t bytes = malloc_usable_size(block);
    keep(block, bytes >= LEAST_BYTES ? class_within(bytes) : SIZE_CLASSES);
}

/* Reading a block's true size is slow in a crowd. So it is checked only while the class is empty,
 * as it is for a lone client, and a wrong call fails in the first test that makes it. */
void akin_free_list_give_sized(void *block, size_t bytes) {
    if (!block)
        return;
    size_t i = class_for(bytes);
    assert(i + 1 > SIZE_CLASSES ? malloc_usable_size(block) >= bytes
                                : classes[i].count || malloc_usable_size(block) >= block_bytes(i));
    keep(block, i);
}
