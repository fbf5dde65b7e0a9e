/* Scores, and their order.
 *
 * A sum over columns is defined to the bit, in float64:
 *   1. There are 64 lanes, starting at 0. Column c goes to lane c mod 64, in rising order, as
 *      lane = fma(a, b, lane). For a product a = q[c] and b = x[c]; for l2 both are q[c] - x[c].
 *   2. Neighbours are added, lane[i] = lane[2i] + lane[2i + 1], until one is left.
 * kernels/cpu and kernels/cuda/score.cuh each implement that sum. The rest is here. */
#pragma once

#include "kernels/common/portable.h"

enum { AKIN_LANES = 64 };

/* `sum` is q.x, or for l2 the sum of squared differences. The squares are q.q and x.x. */
AKIN_INLINE double akin_wide_score(akin_metric metric, double sum, double query_square,
                                   double row_square) {
    if (metric == AKIN_L2)
        return sqrt(sum);
    if (metric == AKIN_COSINE)
        return query_square == 0 || row_square == 0 ? 0 : sum / sqrt(query_square * row_square);
    return sum;
}

/* Adds a field's score to those of the fields before it. */
AKIN_INLINE double akin_add_field(double total, double weight, akin_metric metric, double score) {
    return fma(weight, metric == AKIN_L2 ? -score : score, total);
}

/* Only a weighted sum can pass the greatest float32, and then it stays there. */
AKIN_INLINE float akin_round_score(double wide) {
    float score = fmaxf(fminf((float)wide, FLT_MAX), -FLT_MAX);
    return score == 0 ? 0.0f : score;
}

/* A hit is a score and its row's ordinal, its place in the order of insertion, in one integer. The
 * greater hit is the better one, ties going to the earlier row, and no hit is 0. */
typedef uint64_t akin_hit;

AKIN_INLINE akin_hit akin_make_hit(akin_metric metric, float score, uint32_t ordinal) {
    return (uint64_t)akin_ordered(metric == AKIN_L2 ? -score : score) << 32 | (uint32_t)~ordinal;
}

AKIN_INLINE bool akin_hit_reaches(akin_hit hit, akin_hit threshold) {
    return hit != 0 && hit >= threshold;
}

AKIN_INLINE float akin_hit_score(akin_metric metric, akin_hit hit) {
    float score = akin_unordered((uint32_t)(hit >> 32));
    return metric == AKIN_L2 ? -score : score;
}

AKIN_INLINE uint32_t akin_hit_ordinal(akin_hit hit) {
    return ~(uint32_t)hit;
}

/* Hits are unpacked into the form that clients read: all their ordinals as int64, and then all
 * their scores as float32. */
enum { AKIN_UNPACKED_HIT_BYTES = sizeof(int64_t) + sizeof(float) };

/* Writes the nth of `count` unpacked hits. */
AKIN_INLINE void akin_unpack_hit(akin_metric metric, akin_hit hit, int64_t *unpacked, size_t nth,
                                 size_t count) {
    unpacked[nth] = akin_hit_ordinal(hit);
    ((float *)(void *)(unpacked + count))[nth] = akin_hit_score(metric, hit);
}
