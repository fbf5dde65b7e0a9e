/* Allocates the slots of a table. A slot is the place of one row's vectors. The write that fills it
 * and every page that shows it hold a reference, so it is free again only when no reader can see
 * it. */
#pragma once

#include "daemon/store/data/row.h"

/* Slots and ordinals have 32 bits; this leaves room to count to the end of a segment. */
#define AKIN_MAX_ROWS ((size_t)UINT32_MAX - (1 << 20))

typedef struct {
    akin_budget *budget; /* It keeps a reserve for each taken slot. */
    uint32_t *holders;
    uint32_t *ordinals; /* A slot has the same row in every view that shows it. */
    uint64_t *taken;    /* A bit for each slot that has holders. */
    uint64_t *marks;    /* Scratch for akin_slots_distinct, which leaves it zeroed. */
    size_t fields; /* The collection's number of fields. Set it before the first slot is taken. */
    uint64_t *present; /* [capacity / 64][fields]: a bit for each slot whose row has the field. */
    unsigned ever_missing; /* The fields that any row has lacked. */
    size_t capacity;
    size_t count;      /* The number of taken slots. */
    size_t first_free; /* No slot below it is free. */
    size_t end;        /* No slot from here on is taken. */
} akin_slots;

/* Takes the lowest free slots, all or none, in rising order and each with one holder. */
akin_status akin_slots_take(akin_slots *slots, size_t count, akin_budget_use use, uint32_t *out,
                            akin_error *err);
void akin_slots_release(akin_slots *slots, uint32_t slot);
void akin_slots_destroy(akin_slots *slots);

/* Takes repeats, and the slots in `excluded`, out of a list of taken slots. Returns how many are
 * left. */
size_t akin_slots_distinct(akin_slots *slots, uint32_t *list, size_t count,
                           const uint32_t *excluded, size_t excluded_count);

static inline void akin_slots_hold(akin_slots *slots, uint32_t slot) {
    slots->holders[slot]++;
}

/* These set and get which fields a slot's row has, as bit f for field f. That does not change while
 * the slot is taken, so it is the same in every view that shows the slot. */
void akin_slots_set_fields(akin_slots *slots, uint32_t slot, unsigned fields);
unsigned akin_slots_fields(const akin_slots *slots, uint32_t slot);

/* Returns a bit for each of the 64 slots from 64 * word on whose row has the field. At least one of
 * those slots must be taken. */
static inline uint64_t akin_slots_with_field(const akin_slots *slots, size_t word, size_t field) {
    return slots->present[word * slots->fields + field];
}
