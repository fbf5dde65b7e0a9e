/* How alike some patterns are, from a sample of pairs. Patterns that are alike, or opposite, all
 * take the same error from a rounded query, so that it adds up where it would have averaged out. */
#pragma once

#include "daemon/engine/memory/segment_table.h"

enum { AKIN_SAMPLED_PAIRS = 256 };

typedef struct {
    uint32_t slots[2 * AKIN_SAMPLED_PAIRS];
    float products[AKIN_SAMPLED_PAIRS]; /* NaN where a row lacks the field. */
} akin_pair_sample;

/* Adds what fills the sample, for the one field given. The mask has at least one row. */
void akin_plan_sample(akin_pair_sample *sample, akin_fields field, const akin_mask *mask,
                      akin_arena *scratch, akin_plan *plan);

/* The sizes of the products. The usual one is infinite if there are too few to tell. */
typedef struct {
    double usual, greatest;
} akin_likeness;

akin_likeness akin_likeness_of(const akin_pair_sample *sample);
void akin_add_shared_error(akin_likeness likeness, akin_hopfield_outcome *outcome);
