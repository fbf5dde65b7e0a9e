/* Estimates how much patterns overlap, from the dot products of a sample of pairs. Patterns that
 * are alike, or opposite, all take the same error from a rounded query, so the errors add up rather
 * than average out. */
#pragma once

#include "daemon/engine/memory/segment_table.h"

enum { AKIN_SAMPLED_PAIRS = 256 };

typedef struct {
    uint32_t slots[2 * AKIN_SAMPLED_PAIRS];
    float products[AKIN_SAMPLED_PAIRS]; /* NaN where a row lacks the field. */
} akin_pair_sample;

/* Adds the commands that fill the sample, for one field. The mask must have at least one row. */
void akin_plan_sample(akin_pair_sample *sample, akin_fields field, const akin_mask *mask,
                      akin_arena *scratch, akin_plan *plan);

/* The magnitudes of the sampled products. `usual` is infinite if there are too few to tell. */
typedef struct {
    double usual, greatest;
} akin_pattern_overlap;

akin_pattern_overlap akin_pattern_overlap_of(const akin_pair_sample *sample);
void akin_add_shared_error(akin_pattern_overlap overlap, akin_hopfield_outcome *outcome);
