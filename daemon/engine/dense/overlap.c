#include "daemon/engine/dense/overlap.h"

void akin_plan_sample(akin_pair_sample *sample, akin_fields field, const akin_mask *mask,
                      akin_arena *scratch, akin_plan *plan) {
    uint32_t picked[AKIN_SAMPLED_PAIRS];
    akin_mask_sample(mask, AKIN_SAMPLED_PAIRS, picked);
    for (size_t i = 0; i < AKIN_SAMPLED_PAIRS; i++) {
        sample->slots[2 * i] = picked[i];
        /* A row is never paired with itself. */
        sample->slots[2 * i + 1] = picked[(77 * i + 31) % AKIN_SAMPLED_PAIRS];
    }
    uint32_t *slots = akin_arena_take(scratch, 1, sizeof sample->slots);
    akin_plan_copy(plan, akin_on_device(slots), akin_on_host(sample->slots), sizeof sample->slots);
    akin_pairs_args *args = &akin_plan_kernel(plan, AKIN_SCORE_PAIRS)->pairs;
    *args = (akin_pairs_args){field, AKIN_DOT, .count = AKIN_SAMPLED_PAIRS, .slots = slots};
    args->scores = akin_arena_take(scratch, 1, sizeof sample->products);
    args->field_scores = akin_arena_take(scratch, 1, sizeof sample->products);
    akin_plan_copy(plan, akin_on_host(sample->products), akin_on_device(args->field_scores),
                   sizeof sample->products);
}

akin_pattern_overlap akin_pattern_overlap_of(const akin_pair_sample *sample) {
    double squares = 0, greatest = 0, pairs = 0;
    for (size_t i = 0; i < AKIN_SAMPLED_PAIRS; i++) {
        double product = fabs((double)sample->products[i]);
        if (!isnan(product)) {
            squares += product * product;
            greatest = fmax(greatest, product);
            pairs++;
        }
    }
    return (akin_pattern_overlap){
        pairs < AKIN_SAMPLED_PAIRS / 8.0 ? INFINITY : sqrt(squares / pairs), greatest};
}

void akin_add_shared_error(akin_pattern_overlap overlap, akin_hopfield_outcome *outcome) {
    double most = (double)outcome->longest * outcome->longest;
    /* If some patterns are much alike, the error is a single random draw, and may be several
     * standard deviations off. */
    double shared =
        outcome->shared_error * fmin(overlap.usual, most) * (1 + 3 * overlap.greatest / most);
    outcome->error = shared > outcome->error ? (float)shared : outcome->error;
}
