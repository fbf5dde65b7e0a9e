/* Reductions along the middle axis of [outer, length, inner], and the kernels that rescale rows by
 * one. This compiles as CUDA too. */
#pragma once

#include "kernels/common/portable.h"

enum {
    AKIN_FOLD_BLOCK = 256,
    AKIN_FOLD_SHARED_BYTES = sizeof(double) * 4 * AKIN_FOLD_BLOCK,
    AKIN_HELD_BYTES = 64, /* Of a row, in the registers of one thread. Long rows take twice that. */
};

typedef enum {
    AKIN_FOLD_SUM,
    AKIN_FOLD_ABSOLUTES,
    AKIN_FOLD_SQUARES,
    AKIN_FOLD_MIN,
    AKIN_FOLD_MAX,
    AKIN_FOLD_MAX_ABSOLUTE,
} akin_fold_op;

/* What becomes of a total. */
typedef struct {
    bool takes_root;
    double divisor, least;
} akin_fold_ending;

/* The output is [outer, parts, inner]: the axis is cut into parts, if that makes enough tasks. */
typedef struct {
    akin_fold_op op;
    akin_fold_ending ending;
    bool is_wide, gives_wide, has_weights;
    uint32_t outer, length, inner, parts, part_length;
    uint32_t across, lanes; /* A GPU's threads along `inner`, and along the axis. */
    size_t x, weights, out; /* Weights are [outer, length]. */
} akin_fold_args;

typedef struct {
    bool is_softmax, is_wide;
    akin_fold_op op; /* This and the ending make each row's divisor. */
    akin_fold_ending ending;
    uint32_t rows, length, lanes;
    size_t x, out;
} akin_rescale_args;

AKIN_INLINE double akin_fold_start(akin_fold_op op) {
    return op == AKIN_FOLD_MIN ? INFINITY : op == AKIN_FOLD_MAX ? -INFINITY : 0;
}

AKIN_INLINE double akin_fold_term(akin_fold_op op, double value) {
    if (op == AKIN_FOLD_ABSOLUTES || op == AKIN_FOLD_MAX_ABSOLUTE)
        return fabs(value);
    return op == AKIN_FOLD_SQUARES ? value * value : value;
}

/* NaN wins. */
AKIN_INLINE double akin_fold_join(akin_fold_op op, double a, double b) {
    if (op < AKIN_FOLD_MIN)
        return a + b;
    return (op == AKIN_FOLD_MIN ? b < a : b > a) || isnan(b) ? b : a;
}

AKIN_INLINE double akin_fold_end(akin_fold_ending ending, double total) {
    total = ending.takes_root ? sqrt(total) : ending.divisor == 1 ? total : total / ending.divisor;
    return total < ending.least ? ending.least : total;
}
