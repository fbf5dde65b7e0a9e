/* The inner loops, one table for each instruction set. */
#pragma once

#include "kernels/common/kernels.h"

/* A group's codes lie as [dim / 4][64 rows][4 columns], so that one register holds the same four
 * columns of several rows. Terms lie in slot order, and queries' codes one query after another. */
enum { AKIN_QUAD = 4, AKIN_QUAD_BYTES = AKIN_QUAD * AKIN_GROUP_ROWS };

typedef struct {
    const int8_t *codes;
    const akin_row_terms *terms;
    uint64_t live;
    size_t quads;
} akin_group;

typedef struct {
    const char *name;
    bool (*is_usable)(void);
    akin_group_keys (*screen)(const akin_group *group, const int8_t *query,
                              const akin_query_terms *terms);
    /* Converts `count` finite values, a multiple of 8, of a stored type. */
    void (*widen)(akin_type type, const void *values, size_t count, double *out);
    /* Step 1 of the ordered sum in kernels/common/score.h. `count` is a multiple of 64. */
    void (*sum_lanes)(bool l2, const double *query, const double *row, size_t count,
                      double lanes[AKIN_LANES]);
} akin_isa;

extern const akin_isa akin_isa_plain, akin_isa_avx2;

/* From a group's products to its keys, written so that each instruction set can vectorise it. */
__attribute__((always_inline)) static inline akin_group_keys
akin_fold_group(const akin_group *group, const int32_t products[AKIN_GROUP_ROWS],
                const akin_query_terms *query) {
    float best[AKIN_GROUP_ROWS], second[AKIN_GROUP_ROWS];
    for (uint32_t row = 0; row < AKIN_GROUP_ROWS; row++) {
        best[row] = akin_key_at(akin_row_key(products[row], query, group->terms[row]), row);
        second[row] = AKIN_NO_KEY;
    }
    for (uint64_t dead = ~group->live; dead; dead &= dead - 1)
        best[__builtin_ctzll(dead)] = AKIN_NO_KEY;
#pragma GCC unroll 6
    for (size_t half = AKIN_GROUP_ROWS / 2; half; half /= 2) {
        for (size_t i = 0; i < half; i++) {
            float a = best[i], b = best[i + half], loser = a < b ? a : b;
            float other = second[i] > second[i + half] ? second[i] : second[i + half];
            best[i] = a > b ? a : b;
            second[i] = loser > other ? loser : other;
        }
    }
    return (akin_group_keys){best[0], second[0]};
}
