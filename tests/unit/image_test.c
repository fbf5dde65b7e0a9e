/* Choosing GPU code from an image. The fatbins here are built by hand, so this needs no nvcc. */
#include "daemon/backends/cuda/image.h"
#include "protocol/common.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { PTX = 1, ELF = 2, EXACT = 0x100000, HEAD_WORDS = 4, ENTRY_WORDS = 18 };

static const uint32_t entries[][3] = {
    {PTX, 75, 0}, {ELF, 75, 0}, {ELF, 80, 0}, {ELF, 86, 0}, {ELF, 90, EXACT}, {PTX, 100, 0},
};

enum { WORDS = HEAD_WORDS + ENTRY_WORDS * AKIN_COUNT(entries) };

/* Each entry has a header of 64 bytes and 8 bytes of code, which hold its number. */
static void build(uint32_t fatbin[WORDS]) {
    memset(fatbin, 0, WORDS * sizeof *fatbin);
    fatbin[0] = 0xBA55ED50;
    fatbin[1] = 16 << 16 | 1;
    fatbin[2] = 4 * (WORDS - HEAD_WORDS);
    for (size_t i = 0; i < AKIN_COUNT(entries); i++) {
        uint32_t *entry = fatbin + HEAD_WORDS + ENTRY_WORDS * i;
        entry[0] = entries[i][0];
        entry[1] = 64;
        entry[2] = 8;
        entry[7] = entries[i][1];
        entry[10] = entries[i][2];
        entry[16] = (uint32_t)i;
    }
}

TEST(the_best_code_that_runs_is_chosen) {
    static const struct {
        int capability;
        bool only_ptx;
        const char *target;
        int entry;
    } cases[] = {
        {75, false, "sm_75", 1},
        {80, false, "sm_80", 2},
        {89, false, "sm_86", 3},
        {90, false, "sm_90a", 4},
        {91, false, "compute_75 PTX", 0},
        {90, true, "compute_75 PTX", 0},
        {120, false, "compute_100 PTX", 5},
    };
    uint32_t fatbin[WORDS];
    build(fatbin);
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        akin_error err;
        akin_code code;
        ASSERT_OK(akin_image_choose(fatbin, sizeof fatbin, cases[i].capability, cases[i].only_ptx,
                                    &code, &err));
        ck_assert_str_eq(code.target, cases[i].target);
        ck_assert_int_eq(code.bytes[0], cases[i].entry);
        ck_assert_uint_eq(code.size, 8);
    }
}

TEST(ptx_text_is_held_to_its_target) {
    static const char text[] = ".version 9.0\n.target sm_90a\n.address_size 64\n";
    akin_error err;
    akin_code code;
    ASSERT_OK(akin_image_choose(text, sizeof text, 90, false, &code, &err));
    ck_assert_str_eq(code.target, "compute_90a PTX");
    ASSERT_FAILS(akin_image_choose(text, sizeof text, 100, false, &code, &err), AKIN_UNSUPPORTED,
                 "compute capability 10.0; it has compute_90a PTX");
    ASSERT_FAILS(akin_image_choose(text, 12, 90, false, &code, &err), AKIN_INVALID, ".target");
}

TEST(a_cut_or_damaged_fatbin_is_never_read_past_its_end) {
    uint32_t fatbin[WORDS];
    akin_error err;
    akin_code code;
    test_random random = {1};
    build(fatbin);
    for (size_t size = 1; size < sizeof fatbin; size++) {
        char *cut = memcpy(malloc(size), fatbin, size);
        ck_assert_int_eq(akin_image_choose(cut, size, 90, false, &code, &err), AKIN_INVALID);
        free(cut);
    }
    for (int round = 0; round < 20000; round++) {
        build(fatbin);
        fatbin[random_below(&random, WORDS)] ^= 1u << random_below(&random, 32);
        const char *start = (const char *)fatbin, *end = start + sizeof fatbin;
        if (akin_image_choose(fatbin, sizeof fatbin, 86, false, &code, &err) == AKIN_OK &&
            (code.bytes < start || code.size > (size_t)(end - code.bytes)))
            ck_abort_msg("round %d: the code lies outside the image", round);
    }
}
