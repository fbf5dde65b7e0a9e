/* Which slots of a table are taken, by a row or by an open write, and which are live. */
#pragma once

#include "protocol/error.h"

/* Slots and ranks have 32 bits; this leaves room to count to the end of a segment. */
#define AKIN_MAX_ROWS ((size_t)UINT32_MAX - (1 << 20))

typedef struct {
    uint32_t first, count;
} akin_run;

typedef struct {
    uint64_t *taken, *live; /* Bit maps of `words` words, which cover whole segments. */
    size_t words;
    size_t first_free; /* No slot below it is free. */
    size_t taken_end, live_end;
} akin_slots;

/* Takes the lowest free run, of at most `most` slots and within one segment. */
akin_status akin_slots_take(akin_slots *slots, size_t most, size_t segment_slots, akin_run *out,
                            akin_error *err);
/* For a run that never became live. */
void akin_slots_give_back(akin_slots *slots, akin_run run);
void akin_slots_make_live(akin_slots *slots, akin_run run);
void akin_slots_destroy(akin_slots *slots);

/* Picks `count` of the `rows` set bits of a map, evenly spread. */
void akin_slots_sample(const uint64_t *map, size_t rows, size_t count, uint32_t *out);
