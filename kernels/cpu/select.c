#include "kernels/cpu/select.h"

#include <stdlib.h>

/* Found a byte at a time from the top. */
static uint64_t radix_threshold(const uint64_t *list, size_t count, size_t k) {
    uint64_t prefix = 0, known = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        uint32_t histogram[256] = {0};
        for (size_t i = 0; i < count; i++)
            histogram[list[i] >> shift & 255] += (list[i] & known) == prefix;
        uint64_t byte = 255;
        for (; histogram[byte] < k; byte--)
            k -= histogram[byte];
        prefix |= byte << shift;
        known |= (uint64_t)255 << shift;
        if (histogram[byte] == k)
            break;
    }
    return prefix;
}

uint64_t akin_keep_greatest(uint64_t *list, size_t count, size_t k) {
    uint64_t threshold = radix_threshold(list, count, k), least = UINT64_MAX;
    for (size_t i = 0, kept = 0; kept < k; i++) {
        if (list[i] < threshold)
            continue;
        least = list[i] < least ? list[i] : least;
        list[kept++] = list[i];
    }
    return least;
}

static int greatest_first(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

void akin_sort_greatest_first(uint64_t *list, size_t count) {
    qsort(list, count, sizeof *list, greatest_first);
}
