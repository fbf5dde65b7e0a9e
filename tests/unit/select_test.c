/* The CPU's sort of hits, against qsort. */
#include "kernels/cpu/select.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

static int greatest_first(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

TEST(keys_are_sorted_whichever_of_their_bits_differ) {
    static uint64_t keys[5000], expected[5000];
    test_random random = {1};
    for (int round = 0; round < 300; round++) {
        size_t count = random_below(&random, round % 2 ? 80 : 5000);
        uint64_t base = random_bits(&random), varying = random_bits(&random);
        varying = varying >> random_below(&random, 64) << random_below(&random, 64);
        for (size_t i = 0; i < count; i++)
            keys[i] = expected[i] = base ^ (random_bits(&random) & varying);
        qsort(expected, count, sizeof *expected, greatest_first);
        akin_sort_greatest_first(keys, count);
        ck_assert(memcmp(keys, expected, count * sizeof *keys) == 0);
    }
}
