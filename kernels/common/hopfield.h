/* The Hopfield update, softmax(beta q P') P, a slab of patterns at a time.
 *
 * A slab is cut into parts. Each has weights relative to its own greatest product, so nothing
 * overflows, and its own weighted sum of patterns. Merging brings them to a common peak. */
#pragma once

#include "kernels/common/dense.h"

typedef enum {
    AKIN_HIGH_HALVES, /* On tensor cores, with queries and weights rounded to f16. */
    AKIN_BOTH_HALVES,
    AKIN_FLOAT64,
} akin_precision;

enum { AKIN_MOST_PARTS = 512, AKIN_ATTENDED_ROWS = 32 };

/* One query's weights in a part, or in all so far. Without patterns it is all zero. */
typedef struct {
    double peak;           /* The product whose weight is 1. */
    double total, squares; /* The sum of the weights, and of their squares. */
    double longest;        /* Of the patterns. */
    double unit;           /* Of its sums. */
} akin_attention;

typedef struct {
    akin_normaliser normaliser;
    float error;    /* Estimated, and like the movement relative to the result's length. */
    float movement; /* From the query to the result. */
    uint32_t verdict;
    uint32_t has_patterns;
} akin_hopfield_outcome;

typedef struct {
    akin_dense_queries queries;
    akin_dense_rows slab; /* Whole tiles, of one field. */
    double beta;
    akin_precision precision;
    uint32_t parts, part_rows;
    akin_attention *of_parts; /* [parts][queries] */
    void *part_sums; /* [parts][queries][pitch] of float32, or with AKIN_FLOAT64 of that. */

    /* For tensor cores. */
    const float *products; /* [queries][slab.count] */
    const float *lengths;
    bool rows_are_split; /* And so divided by their scales. */
    uint16_t *weights;   /* [queries][1 or 2][slab.count] */

    const akin_attention *before; /* [queries], or NULL for the first slab. */
    akin_attention *after;
    double *sums; /* [queries][pitch] */

    uint32_t dim;
    float *out; /* [queries][dim] */
    akin_hopfield_outcome *outcomes;
} akin_hopfield_args;

/* What turns one query's products into weights. */
typedef struct {
    float peak, rate;
} akin_softener;

AKIN_INLINE float akin_row_scale(const akin_hopfield_args *args, float length) {
    return args->rows_are_split ? akin_scale_of(length) : 1.0f;
}

AKIN_INLINE double akin_query_scale(const akin_hopfield_args *args, uint32_t query) {
    return akin_scale_of(args->queries.facts[query].length);
}

AKIN_INLINE float akin_rate_of(const akin_hopfield_args *args, uint32_t query) {
    return (float)fmin(args->beta * akin_query_scale(args, query) * M_LOG2E, (double)FLT_MAX);
}

/* Of a pattern, given its length; 0 for a row that is none. */
AKIN_INLINE float akin_soft_weight(const akin_hopfield_args *args, const akin_softener *softener,
                                   float product, float length) {
    float below = product * akin_row_scale(args, length) - softener->peak;
    return length == AKIN_MISSING ? 0.0f : exp2f(below * softener->rate);
}

/* Rounds a weight to 11 bits, up or down by chance. Otherwise the errors of copies of a pattern
 * would add up, where they should average out. */
AKIN_INLINE float akin_dither(float weight, uint32_t slot) {
    return akin_bits_float((akin_float_bits(weight) + (slot * 0x9E3779B1u >> 19)) & ~0x1FFFu);
}

/* The greatest of a part's scaled weights is stored as this. */
#define AKIN_TOP_WEIGHT 0x1p14f

/* Brings weights that are relative to one peak to a higher one. */
AKIN_INLINE double akin_fade(double beta, const akin_attention *from, double peak) {
    return from->total > 0 ? exp(beta * (from->peak - peak)) : 0;
}

/* A result may be the next step's query, so rounding must not take it past what a query may be. */
AKIN_INLINE float akin_hopfield_value(double value) {
    return akin_round_score(fmax(fmin(value, AKIN_MAX_MAGNITUDE), -AKIN_MAX_MAGNITUDE));
}

/* Takes rounding errors to be independent. Those of the products move the weights against each
 * other, which matters only as far as the weight is spread; those of the weights matter as far as
 * the patterns cancel. */
AKIN_INLINE double akin_hopfield_error(const akin_hopfield_args *args, uint32_t query,
                                       double length) {
    if (args->precision == AKIN_FLOAT64)
        return 0;
    const akin_query_facts *facts = &args->queries.facts[query];
    const akin_attention *all = &args->after[query];
    bool coarse = args->precision == AKIN_HIGH_HALVES;
    double of_logits = args->beta * all->longest *
                       (AKIN_SPLIT_ERROR * facts->length + (coarse ? 2.1e-4 * facts->peak : 0));
    if (!(of_logits < 0.1) || length == 0)
        return 1;
    double focus = all->squares / (all->total * all->total), shrinking = all->longest / length;
    double cancelling = sqrt(focus) * shrinking, spread = sqrt(fmax(1 - focus, 1e-6));
    return hypot(of_logits * spread * fmax(cancelling, 1.0),
                 (coarse ? 2.9e-4 : AKIN_SPLIT_ERROR) * cancelling) +
           0x1p-23 * shrinking;
}

/* The arguments are the squared lengths of the result, and of its distance from the query. */
AKIN_INLINE akin_hopfield_outcome akin_make_outcome(const akin_hopfield_args *args, uint32_t query,
                                                    double square, double moved) {
    const akin_attention *all = &args->after[query];
    akin_hopfield_outcome outcome = {{all->peak, log(all->total)},
                                     (float)akin_hopfield_error(args, query, sqrt(square)),
                                     moved > 0 ? (float)sqrt(moved / square) : 0.0f,
                                     args->queries.facts[query].verdict,
                                     all->total > 0};
    return outcome;
}
