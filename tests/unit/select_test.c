/* The CPU's selection and sort of hits, against qsort. */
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

/* In the second round the greatest keys lie just where an even sample looks. */
TEST(the_greatest_of_a_long_list_are_kept, .loops = 2) {
    enum { COUNT = 1 << 16, K = 5000 };
    static uint64_t keys[COUNT], expected[COUNT];
    test_random random = {2};
    for (size_t i = 0; i < COUNT; i++)
        keys[i] = expected[i] = random_bits(&random) >> (_i && i % 32 ? 8 : 0);
    qsort(expected, COUNT, sizeof *expected, greatest_first);
    ck_assert_uint_eq(akin_keep_greatest(keys, COUNT, K), expected[K - 1]);
    qsort(keys, K, sizeof *keys, greatest_first);
    ck_assert(memcmp(keys, expected, K * sizeof *keys) == 0);
}

TEST(a_threshold_is_found_whichever_bits_differ) {
    enum { COUNT = 300 };
    uint64_t keys[COUNT];
    test_random random = {3};
    for (int shift = 0; shift < 56; shift++) {
        uint64_t base = random_bits(&random);
        for (uint64_t i = 0; i < COUNT; i++)
            keys[i] = base ^ (i * 7 % COUNT) << shift;
        for (size_t k = 1; k <= COUNT; k += 23) {
            uint64_t threshold = akin_threshold_of_greatest(keys, COUNT, k);
            size_t reaching = 0;
            for (size_t i = 0; i < COUNT; i++)
                reaching += keys[i] >= threshold;
            ck_assert_uint_eq(reaching, k);
        }
    }
}
