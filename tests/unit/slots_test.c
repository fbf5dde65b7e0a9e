#include "daemon/store/slots.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

enum { SEGMENT = 256, SLOTS = 1 << 16, OPEN_RUNS = 6 };
typedef enum { FREE, TAKEN, LIVE } slot_state;

static slot_state model[SLOTS];

static void mark(akin_run run, slot_state state) {
    for (size_t i = 0; i < run.count; i++)
        model[run.first + i] = state;
}

static akin_run lowest_free_run(size_t most) {
    akin_run run = {0, 1};
    while (model[run.first] != FREE)
        run.first++;
    while (run.count < most && (run.first + run.count) % SEGMENT && !model[run.first + run.count])
        run.count++;
    return run;
}

static size_t end_of(slot_state at_least) {
    size_t end = SLOTS;
    while (end && model[end - 1] < at_least)
        end--;
    return end;
}

TEST(slots_agree_with_a_plain_array, .loops = 4) {
    akin_error err;
    akin_slots slots = {0};
    akin_run open[OPEN_RUNS] = {0};
    test_random random = {(uint64_t)_i};
    size_t rows = 0;
    for (int step = 0; step < 500; step++) {
        akin_run *run = &open[random_below(&random, OPEN_RUNS)];
        if (run->count == 0) {
            size_t most = 1 + random_below(&random, 200);
            akin_run expected = lowest_free_run(most);
            ASSERT_OK(akin_slots_take(&slots, most, SEGMENT, run, &err));
            ck_assert(run->first == expected.first && run->count == expected.count);
            mark(*run, TAKEN);
        } else {
            bool commits = random_below(&random, 2);
            (commits ? akin_slots_make_live : akin_slots_give_back)(&slots, *run);
            mark(*run, commits ? LIVE : FREE);
            rows += commits ? run->count : 0;
            run->count = 0;
        }
        ck_assert(slots.taken_end == end_of(TAKEN) && slots.live_end == end_of(LIVE));
    }

    static uint32_t sample[SLOTS];
    akin_slots_sample(slots.live, rows, rows, sample);
    for (size_t slot = 0, nth = 0; slot < SLOTS; slot++)
        if (model[slot] == LIVE && sample[nth++] != slot)
            ck_abort_msg("a sample of every row misses slot %zu", slot);
    akin_slots_destroy(&slots);
}
