#include "daemon/util/free_list.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SIZE_CLASSES 0 /* Reusing blocks would hide a use after free. */
#else
#define SIZE_CLASSES 9
#endif

enum { LEAST_BYTES = 64, BLOCKS_IN_A_CLASS = 256 };

/* Size class i has blocks of at least LEAST_BYTES << i. Together they hold at most 16 MiB. */
static struct {
    size_t count;
    void *blocks[BLOCKS_IN_A_CLASS];
} classes[SIZE_CLASSES + 1];

static size_t block_bytes(int size_class) {
    return (size_t)LEAST_BYTES << size_class;
}

void *akin_free_list_take(size_t bytes) {
    for (int i = 0; i < SIZE_CLASSES; i++)
        if (bytes <= block_bytes(i))
            return classes[i].count ? classes[i].blocks[--classes[i].count]
                                    : malloc(block_bytes(i));
    return malloc(bytes);
}

void *akin_free_list_take_zeroed(size_t bytes) {
    void *block = akin_free_list_take(bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void akin_free_list_give(void *block) {
    size_t bytes = malloc_usable_size(block);
    for (int i = 0; i < SIZE_CLASSES && bytes >= block_bytes(i); i++) {
        if (bytes < block_bytes(i + 1) && classes[i].count < BLOCKS_IN_A_CLASS) {
            classes[i].blocks[classes[i].count++] = block;
            return;
        }
    }
    free(block);
}
