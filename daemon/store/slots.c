#include "daemon/store/slots.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

static void fill(uint64_t *map, akin_run run, bool value) {
    for (size_t at = run.first, end = at + run.count, width; at < end; at += width) {
        width = akin_min(64 - at % 64, end - at);
        uint64_t bits = UINT64_MAX >> (64 - width) << at % 64;
        map[at / 64] = value ? map[at / 64] | bits : map[at / 64] & ~bits;
    }
}

/* The first slot in [from, end) whose bit has that value, or else `end`. */
static size_t find(const uint64_t *map, size_t from, size_t end, bool value) {
    for (size_t at = from; at < end; at += 64 - at % 64) {
        uint64_t bits = (value ? map[at / 64] : ~map[at / 64]) >> at % 64;
        if (bits)
            return akin_min(at + (size_t)__builtin_ctzll(bits), end);
    }
    return end;
}

static bool widen(uint64_t **map, size_t from, size_t to) {
    uint64_t *wider = reallocarray(*map, to, sizeof *wider);
    if (!wider)
        return false;
    memset(wider + from, 0, (to - from) * sizeof *wider);
    *map = wider;
    return true;
}

akin_status akin_slots_take(akin_slots *slots, size_t most, size_t segment_slots, akin_run *out,
                            akin_error *err) {
    size_t first = find(slots->taken, slots->first_free, slots->taken_end, false);
    size_t segment_end = akin_round_up(first + 1, segment_slots);
    if (segment_end > AKIN_MAX_ROWS)
        return akin_fail(err, AKIN_LIMIT, "a collection holds at most %zu rows; split the data",
                         first);
    if (segment_end / 64 > slots->words) {
        size_t words = akin_max(segment_end / 64, 2 * slots->words);
        if (!widen(&slots->taken, slots->words, words) || !widen(&slots->live, slots->words, words))
            return akin_fail(err, AKIN_EXHAUSTED, "no memory to track %zu rows", segment_end);
        slots->words = words;
    }
    size_t end = find(slots->taken, first, akin_min(first + most, segment_end), true);
    *out = (akin_run){(uint32_t)first, (uint32_t)(end - first)};
    fill(slots->taken, *out, true);
    slots->first_free = end;
    slots->taken_end = akin_max(slots->taken_end, end);
    return AKIN_OK;
}

void akin_slots_give_back(akin_slots *slots, akin_run run) {
    fill(slots->taken, run, false);
    size_t words = akin_ceil_div(slots->taken_end, 64);
    while (words && !slots->taken[words - 1])
        words--;
    slots->taken_end = words ? 64 * words - (size_t)__builtin_clzll(slots->taken[words - 1]) : 0;
    slots->first_free = akin_min(akin_min(slots->first_free, run.first), slots->taken_end);
}

void akin_slots_make_live(akin_slots *slots, akin_run run) {
    fill(slots->live, run, true);
    slots->live_end = akin_max(slots->live_end, (size_t)run.first + run.count);
}

void akin_slots_destroy(akin_slots *slots) {
    free(slots->taken);
    free(slots->live);
}

void akin_slots_sample(const uint64_t *map, size_t rows, size_t count, uint32_t *out) {
    size_t word = 0, passed = 0;
    for (size_t i = 0; i < count; i++) {
        size_t nth = i * rows / count;
        for (; passed + (size_t)__builtin_popcountll(map[word]) <= nth; word++)
            passed += (size_t)__builtin_popcountll(map[word]);
        uint64_t bits = map[word];
        for (size_t skip = nth - passed; skip; skip--)
            bits &= bits - 1;
        out[i] = (uint32_t)(64 * word + (size_t)__builtin_ctzll(bits));
    }
}
