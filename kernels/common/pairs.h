/* Scoring pairs of stored rows, and finding their slots from integer ids. */
#pragma once

#include "kernels/common/layout.h"

#define AKIN_NO_SLOT UINT32_MAX

/* The index is a hash table of slots, with linear probing. Each job builds its own from the mask,
 * which takes less time than to send one, and so it is right for any state. */
typedef struct {
    akin_layout layout;
    char *const *segments;
    const uint64_t *mask;
    uint32_t tiles;
    uint64_t seed;     /* Keeps a client from choosing ids that collide. */
    uint32_t capacity; /* A power of two, and at least twice the mask's rows. */
    uint32_t *entries; /* [capacity], and then the index of the first unknown id. */

    uint32_t count;
    const int64_t *ids; /* [count] */
    uint32_t *slots;    /* [count]; 0 for an unknown id. */
} akin_resolve_args;

typedef struct {
    akin_fields fields;
    akin_metric metric; /* In place of each field's own, unless it is the default. */
    bool weighted;
    double weights[AKIN_MAX_FIELDS];

    uint32_t count;
    const uint32_t *slots; /* [count][2] */
    float *scores;         /* [count] */
    float *field_scores;   /* Optional: [count][fields]; NaN where a row lacks the field. */
} akin_pairs_args;

AKIN_INLINE int64_t akin_id_of_slot(const akin_resolve_args *args, uint32_t slot) {
    return *akin_id_of_place(&args->layout, akin_locate(&args->layout, args->segments, slot));
}

AKIN_INLINE uint32_t akin_first_entry(const akin_resolve_args *args, int64_t id) {
    return (uint32_t)(akin_mix_bits((uint64_t)id ^ args->seed) >> 32) & (args->capacity - 1);
}

AKIN_INLINE uint32_t akin_next_entry(const akin_resolve_args *args, uint32_t entry) {
    return (entry + 1) & (args->capacity - 1);
}

AKIN_INLINE uint32_t akin_find_slot(const akin_resolve_args *args, int64_t id) {
    for (uint32_t at = akin_first_entry(args, id);; at = akin_next_entry(args, at)) {
        uint32_t slot = args->entries[at];
        if (slot == AKIN_NO_SLOT || akin_id_of_slot(args, slot) == id)
            return slot;
    }
}

AKIN_INLINE akin_metric akin_metric_of_pair(const akin_pairs_args *args, uint32_t field) {
    return args->metric ? args->metric : args->fields.layouts[field].metric;
}

AKIN_INLINE bool akin_pair_needs(const akin_pairs_args *args, uint32_t field) {
    return !args->weighted || args->weights[field] > 0 || args->field_scores;
}

/* Adds one field of a pair, given its ordered sum. Returns the pair's score so far. */
AKIN_INLINE double akin_add_to_pair(const akin_pairs_args *args, uint32_t pair, uint32_t field,
                                    double total, double sum, double a_square, double b_square) {
    akin_metric metric = akin_metric_of_pair(args, field);
    bool missing = a_square == AKIN_MISSING || b_square == AKIN_MISSING;
    double score = missing ? 0 : akin_wide_score(metric, sum, a_square, b_square);
    if (args->field_scores)
        args->field_scores[(size_t)pair * args->fields.count + field] =
            missing ? NAN : akin_round_score(score);
    return args->weighted ? akin_add_field(total, args->weights[field], metric, score) : score;
}

/* A distance that is left out of the sum would count as a perfect match. So a pair has the lowest
 * score if just one row lacks a weighted l2 field, or if both do and they share no weighted field.
 */
AKIN_INLINE float akin_pair_score(const akin_pairs_args *args, akin_place a, akin_place b,
                                  double total) {
    bool has_l2 = false, shares = false;
    for (uint32_t field = 0; args->weighted && field < args->fields.count; field++) {
        if (args->weights[field] == 0)
            continue;
        bool in_a = *akin_square_at(&args->fields.layouts[field], a) != AKIN_MISSING;
        bool in_b = *akin_square_at(&args->fields.layouts[field], b) != AKIN_MISSING;
        bool is_l2 = akin_metric_of_pair(args, field) == AKIN_L2;
        if (is_l2 && in_a != in_b)
            return -FLT_MAX;
        has_l2 = has_l2 || is_l2;
        shares = shares || (in_a && in_b);
    }
    return has_l2 && !shares ? -FLT_MAX : akin_round_score(total);
}
