#include "daemon/util/free_list.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SHELVES 0 /* They would hide a use after free. */
#else
#define SHELVES 9
#endif

enum { LEAST_BYTES = 64, SHELF_BLOCKS = 256 };

/* Shelf i has blocks of at least LEAST_BYTES << i. Together they hold at most 16 MiB. */
static struct {
    size_t count;
    void *blocks[SHELF_BLOCKS];
} shelves[SHELVES + 1];

static size_t size_on(int shelf) {
    return (size_t)LEAST_BYTES << shelf;
}

void *akin_free_list_take(size_t bytes) {
    for (int i = 0; i < SHELVES; i++)
        if (bytes <= size_on(i))
            return shelves[i].count ? shelves[i].blocks[--shelves[i].count] : malloc(size_on(i));
    return malloc(bytes);
}

void *akin_free_list_take_zeroed(size_t bytes) {
    void *block = akin_free_list_take(bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void akin_free_list_give(void *block) {
    size_t bytes = malloc_usable_size(block);
    for (int i = 0; i < SHELVES && bytes >= size_on(i); i++) {
        if (bytes < size_on(i + 1) && shelves[i].count < SHELF_BLOCKS) {
            shelves[i].blocks[shelves[i].count++] = block;
            return;
        }
    }
    free(block);
}
