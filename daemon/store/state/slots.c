#include "daemon/store/state/slots.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

/* A copy of the slot's row, and its part of the arrays here and of the masks. */
enum { SLOT_RESERVE = sizeof(akin_row) + 12 };

/* Grows an array that has `each` bits for a slot, and zeroes the new bits. */
static bool grow_bits(uint64_t **bits, size_t each, size_t old_slots, size_t new_slots) {
    if (each == 0)
        return true;
    uint64_t *grown = reallocarray(*bits, new_slots / 8, each);
    if (!grown)
        return false;
    memset(grown + old_slots / 64 * each, 0, (new_slots - old_slots) / 8 * each);
    *bits = grown;
    return true;
}

static bool reserve(akin_slots *slots, size_t needed) {
    if (needed <= slots->capacity)
        return true;
    size_t capacity = akin_round_up(akin_max(needed, 2 * slots->capacity), 64);
    uint32_t *holders = reallocarray(slots->holders, capacity, sizeof *holders);
    slots->holders = holders ? holders : slots->holders;
    uint32_t *ordinals = reallocarray(slots->ordinals, capacity, sizeof *ordinals);
    slots->ordinals = ordinals ? ordinals : slots->ordinals;
    if (!holders || !ordinals || !grow_bits(&slots->marks, 1, slots->capacity, capacity) ||
        !grow_bits(&slots->taken, 1, slots->capacity, capacity) ||
        !grow_bits(&slots->present, slots->fields, slots->capacity, capacity))
        return false;
    slots->capacity = capacity;
    return true;
}

akin_status akin_slots_take(akin_slots *slots, size_t count, akin_budget_use use, uint32_t *out,
                            akin_error *err) {
    if (use == AKIN_TO_GROW)
        AKIN_TRY(akin_budget_check(slots->budget, use, count * SLOT_RESERVE, err));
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
    slots->budget->reserved += count * SLOT_RESERVE;
    slots->end = akin_max(slots->end, slots->first_free);
    return AKIN_OK;
}

void akin_slots_release(akin_slots *slots, uint32_t slot) {
    if (--slots->holders[slot])
        return;
    slots->taken[slot / 64] &= ~((uint64_t)1 << slot % 64);
    slots->count--;
    slots->budget->reserved -= SLOT_RESERVE;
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
    free(slots->ordinals);
    free(slots->taken);
    free(slots->marks);
    free(slots->present);
}

size_t akin_slots_distinct(akin_slots *slots, uint32_t *list, size_t count,
                           const uint32_t *excluded, size_t excluded_count) {
    uint64_t *marks = slots->marks;
    for (size_t i = 0; i < excluded_count; i++)
        if (excluded[i] < slots->capacity)
            marks[excluded[i] / 64] |= (uint64_t)1 << excluded[i] % 64;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t slot = list[kept] = list[i];
        kept += !(marks[slot / 64] >> slot % 64 & 1);
        marks[slot / 64] |= (uint64_t)1 << slot % 64;
    }
    for (size_t i = 0; i < kept; i++)
        marks[list[i] / 64] = 0;
    for (size_t i = 0; i < excluded_count; i++)
        if (excluded[i] < slots->capacity)
            marks[excluded[i] / 64] = 0;
    return kept;
}

void akin_slots_set_fields(akin_slots *slots, uint32_t slot, unsigned fields) {
    uint64_t bit = (uint64_t)1 << slot % 64;
    slots->ever_missing |= ~fields;
    for (size_t field = 0; field < slots->fields; field++) {
        uint64_t *word = &slots->present[slot / 64 * slots->fields + field];
        *word = fields >> field & 1 ? *word | bit : *word & ~bit;
    }
}

unsigned akin_slots_fields(const akin_slots *slots, uint32_t slot) {
    unsigned fields = 0;
    for (size_t field = 0; field < slots->fields; field++)
        fields |= (unsigned)(akin_slots_with_field(slots, slot / 64, field) >> slot % 64 & 1)
                  << field;
    return fields;
}
