#include "daemon/store/state/slots.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

static bool reserve(akin_slots *slots, size_t needed) {
    if (needed <= slots->capacity)
        return true;
    size_t capacity = akin_round_up(akin_max(needed, 2 * slots->capacity), 64);
    uint32_t *holders = reallocarray(slots->holders, capacity, sizeof *holders);
    slots->holders = holders ? holders : slots->holders;
    uint64_t *taken = holders ? realloc(slots->taken, capacity / 8) : NULL;
    if (!taken)
        return false;
    memset(taken + slots->capacity / 64, 0, (capacity - slots->capacity) / 8);
    slots->taken = taken;
    slots->capacity = capacity;
    return true;
}

akin_status akin_slots_take(akin_slots *slots, size_t count, uint32_t *out, akin_error *err) {
    if (count > AKIN_MAX_ROWS - slots->count)
        return akin_fail(err, AKIN_LIMIT, "a collection holds at most %zu rows; split the data",
                         AKIN_MAX_ROWS);
    if (!reserve(slots, slots->count + count))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to track %zu rows", slots->count + count);
    for (size_t i = 0, word = slots->first_free / 64; i < count; i++) {
        while (slots->taken[word] == UINT64_MAX)
            word++;
        size_t slot = 64 * word + (size_t)__builtin_ctzll(~slots->taken[word]);
        slots->taken[word] |= (uint64_t)1 << slot % 64;
        slots->holders[slot] = 1;
        slots->first_free = slot + 1;
        out[i] = (uint32_t)slot;
    }
    slots->count += count;
    slots->end = akin_max(slots->end, slots->first_free);
    return AKIN_OK;
}

void akin_slots_release(akin_slots *slots, uint32_t slot) {
    if (--slots->holders[slot])
        return;
    slots->taken[slot / 64] &= ~((uint64_t)1 << slot % 64);
    slots->count--;
    slots->first_free = akin_min(slots->first_free, slot);
    if ((size_t)slot + 1 < slots->end)
        return;
    size_t words = slot / 64 + 1;
    while (words && !slots->taken[words - 1])
        words--;
    slots->end = words ? 64 * words - (size_t)__builtin_clzll(slots->taken[words - 1]) : 0;
}

void akin_slots_destroy(akin_slots *slots) {
    free(slots->holders);
    free(slots->taken);
}
