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

enum { LEAST_BYTES = 64, BLOCKS_IN_A_CLASS = 1024, BYTES_IN_A_CLASS = 2 << 20 };

/* Size class i has blocks of LEAST_BYTES << i, or up to half as large again. Together they hold at
 * most 15 MiB. A search takes up to four blocks of one class. */
static struct {
    size_t count;
    void *blocks[BLOCKS_IN_A_CLASS];
} classes[SIZE_CLASSES + 1];

static size_t block_bytes(int size_class) {
    return (size_t)LEAST_BYTES << size_class;
}

/* Returns the greatest class whose blocks are no larger. `bytes` is at least LEAST_BYTES. */
static int class_within(size_t bytes) {
    return __builtin_clzl(LEAST_BYTES) - __builtin_clzl(bytes);
}

void *akin_free_list_take(size_t bytes) {
    int i = bytes > LEAST_BYTES ? class_within(bytes - 1) + 1 : 0;
    if (i >= SIZE_CLASSES)
        return malloc(bytes);
    return classes[i].count ? classes[i].blocks[--classes[i].count] : malloc(block_bytes(i));
}

void *akin_free_list_take_zeroed(size_t bytes) {
    void *block = akin_free_list_take(bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void akin_free_list_give(void *block) {
    size_t bytes = malloc_usable_size(block);
    int i = bytes >= LEAST_BYTES ? class_within(bytes) : SIZE_CLASSES;
    if (i < SIZE_CLASSES && bytes <= block_bytes(i) / 2 * 3 &&
        classes[i].count < BLOCKS_IN_A_CLASS &&
        classes[i].count * block_bytes(i) < BYTES_IN_A_CLASS)
        classes[i].blocks[classes[i].count++] = block;
    else
        free(block);
}
