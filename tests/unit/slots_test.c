#include "daemon/engine/memory/mask.h"
#include "daemon/store/state/slots.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

enum { SLOTS = 1 << 14 };

static uint32_t holders[SLOTS];

static void take(akin_slots *slots, size_t count) {
    akin_error err;
    uint32_t taken[64];
    ASSERT_OK(akin_slots_take(slots, count, AKIN_TO_SERVE, taken, &err));
    for (size_t i = 0, lowest = 0; i < count; i++, holders[lowest] = 1) {
        while (holders[lowest])
            lowest++;
        if (taken[i] != lowest)
            ck_abort_msg("slot %u was taken while %zu was free", taken[i], lowest);
    }
}

static size_t end_of_model(void) {
    size_t end = SLOTS;
    while (end && !holders[end - 1])
        end--;
    return end;
}

TEST(slots_agree_with_a_plain_array, .loops = 4) {
    akin_slots slots = {.budget = &(akin_budget){0}};
    test_random random = {(uint64_t)_i};
    take(&slots, 1);
    for (int step = 0; step < 400; step++) {
        size_t first = random_below(&random, slots.end + 1), choice = random_below(&random, 6);
        if (choice < 2)
            take(&slots, 1 + random_below(&random, 64));
        for (uint32_t slot = (uint32_t)first; choice >= 2 && slot < first + 70; slot++) {
            if (!holders[slot])
                continue;
            (choice == 2 ? akin_slots_hold : akin_slots_release)(&slots, slot);
            holders[slot] += choice == 2 ? 1 : -1;
        }
        ck_assert_uint_eq(slots.end, end_of_model());
    }
    akin_slots_destroy(&slots);
}

TEST(a_sample_is_spread_evenly_over_a_masks_rows) {
    akin_error err;
    akin_mask *mask;
    uint32_t sample[100];
    ASSERT_OK(akin_mask_new(12, NULL, &mask, &err));
    for (uint32_t row = 0; row < 1000; row++)
        akin_mask_set(mask, 3 * row + 1, true);
    akin_mask_seal(mask);
    ck_assert_uint_eq(mask->rows, 1000);
    akin_mask_sample(mask, 100, sample);
    for (uint32_t i = 0; i < 100; i++)
        ck_assert_uint_eq(sample[i], 30 * i + 1);
    akin_mask_release(mask);
}
