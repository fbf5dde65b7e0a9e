/* The Hopfield update, softmax(beta q P') P, a slab of patterns at a time.
 *
 * A slab is cut into parts. Each has weights relative to its own greatest product, so nothing
 * overflows, and its own weighted sum of patterns. Merging brings them to a common peak.
 *
 * On tensor cores, each block of the first product turns its own tile into weights, and stores them
 * over a power of two from a coarse grid. Tiles of a part mostly come to the same power, and the
 * others are brought to it before the second product. */
#pragma once

#include "kernels/common/dense.h"

typedef enum {
    AKIN_HIGH_HALVES, /* On tensor cores, with queries and weights rounded to f16. */
    AKIN_BOTH_HALVES,
    AKIN_FLOAT32, /* At least float32. This and the next read the patterns once for each query. */
    AKIN_FLOAT64,
} akin_precision;

AKIN_INLINE bool akin_is_on_tensor_cores(akin_precision precision) {
    return precision <= AKIN_BOTH_HALVES;
}

enum {
    AKIN_MOST_PARTS = 512,
    AKIN_ATTENDED_ROWS = 32,
    AKIN_FLOAT32_MOST_DIM = 2048,
    /* The parts that a processor works on at once, in float64 and in float32. */
    AKIN_ATTENDING_BLOCKS = 3,
    AKIN_FLOAT32_BLOCKS = 2,
};

/* One query's weights in a part, or in all so far. Without patterns it is all zero. */
typedef struct {
    double peak;           /* The product whose weight is 1. */
    double total, squares; /* The sum of the weights, and of their squares. */
    double longest;        /* The greatest length among the patterns. */
    double unit;           /* Of its sums. */
} akin_attention;

typedef struct {
    akin_normaliser normaliser;
    float error; /* Estimated, and like the movement relative to the result's length. */
    /* Relative to the usual product of two patterns; see daemon/engine/dense/overlap.h. */
    float shared_error;
    float longest;
    float movement; /* From the query to the result. */
    uint32_t validation;
    uint32_t has_patterns;
} akin_hopfield_outcome;

typedef struct {
    akin_dense_queries queries;
    akin_dense_rows slab; /* Whole tiles, of one field. */
    double beta;
    akin_precision precision;
    uint32_t parts, part_rows;
    akin_attention *of_parts; /* [parts][queries] */
    void *part_sums; /* [parts][queries][pitch]: float32 from tensor cores, and else float64. */
    akin_softmax_epilogue softmax; /* For tensor cores, whose parts are whole tiles. */

    const akin_attention *before; /* [queries], or NULL for the first slab. */
    akin_attention *after;
    double *sums; /* [queries][pitch] */

    uint32_t dim;
    float *out; /* [queries][dim] */
    akin_hopfield_outcome *outcomes;
} akin_hopfield_args;

/* Turns the products of a scaled query into logarithms of weights, to base 2. It is never 0, so
 * that a product of minus infinity weighs nothing. */
AKIN_INLINE float akin_rate_of(double beta, const akin_query_facts *query) {
    double rate = beta * akin_scale_of(query->length) * M_LOG2E;
    return (float)fmax(fmin(rate, (double)FLT_MAX), (double)FLT_MIN);
}

AKIN_INLINE float akin_soft_weight(float product, float peak, float rate) {
    float weight = (product - peak) * rate;
#ifdef AKIN_ON_DEVICE
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(weight));
    return weight;
#else
    return exp2f(weight);
#endif
}

/* A result with logarithms beyond the limit is far too uncertain to be accepted. */
AKIN_INLINE double akin_logarithm_of(float peak, float rate) {
    return fmax(fmin((double)peak * rate, 0x1p29), -0x1p29);
}

/* Sets the exponent, so that `top`, the greatest of the tile's weights times their rows' scales, is
 * stored as 2^11 to 2^15. Returns what to multiply those by. */
AKIN_INLINE float akin_choose_exponent(akin_tile_weights *tile, float rate, float top) {
    double logarithm = akin_logarithm_of(tile->peak, rate);
    double of_top = logarithm + log2f(fmaxf(top, 0x1p-112f));
    tile->exponent = 4 * (int32_t)akin_nearest(of_top / 4) - 13;
    return (float)exp2(logarithm - tile->exponent);
}

AKIN_INLINE akin_tile_weights akin_no_weights(void) {
    akin_tile_weights none = {-FLT_MAX, 0, 0, 0, -(1 << 30)};
    return none;
}

AKIN_INLINE akin_tile_weights akin_join_weights(akin_tile_weights a, akin_tile_weights b,
                                                float rate) {
    float peak = fmaxf(a.peak, b.peak);
    float of_a = akin_soft_weight(a.peak, peak, rate), of_b = akin_soft_weight(b.peak, peak, rate);
    akin_tile_weights both = {
        peak, of_a * a.total + of_b * b.total, of_a * of_a * a.squares + of_b * of_b * b.squares,
        fmaxf(a.longest, b.longest), a.exponent > b.exponent ? a.exponent : b.exponent};
    return both;
}

/* What brings a tile's stored weights to the exponent of its part. */
AKIN_INLINE float akin_alignment(const akin_tile_weights *tile, const akin_tile_weights *part) {
    return tile->total > 0 ? ldexpf(1.0f, tile->exponent - part->exponent) : 1.0f;
}

AKIN_INLINE akin_attention akin_attention_of(const akin_tile_weights *part,
                                             const akin_query_facts *query, double unit) {
    akin_attention attention = {(double)part->peak * akin_scale_of(query->length), part->total,
                                part->squares, part->longest, unit};
    return attention;
}

AKIN_INLINE double akin_unit_of(const akin_tile_weights *part, float rate) {
    return exp2(part->exponent - akin_logarithm_of(part->peak, rate));
}

/* Brings weights that are relative to one peak to a higher one. */
AKIN_INLINE double akin_peak_rescaling(double beta, const akin_attention *from, double peak) {
    return from->total > 0 ? exp(beta * (from->peak - peak)) : 0;
}

/* A result may be the next step's query, so rounding must not take it past what a query may be. */
AKIN_INLINE float akin_hopfield_value(double value) {
    return akin_round_score(fmax(fmin(value, AKIN_MAX_MAGNITUDE), -AKIN_MAX_MAGNITUDE));
}

/* The usual error of a dithered value, relative to it. */
#define AKIN_DITHER_ERROR 2.9e-4

AKIN_INLINE double akin_usual_miss(const akin_hopfield_args *args, uint32_t query) {
    const akin_query_facts *facts = &args->queries.facts[query];
    return akin_scale_of(facts->length) * sqrt((double)facts->missed / args->dim);
}

/* Takes the errors of different patterns to be independent. Those of the products move the weights
 * against each other, which matters only as far as the weight is spread; those of the weights
 * matter as far as the patterns cancel. */
AKIN_INLINE double akin_hopfield_error(const akin_hopfield_args *args, uint32_t query,
                                       double length) {
    if (args->precision == AKIN_FLOAT64)
        return 0;
    const akin_query_facts *facts = &args->queries.facts[query];
    const akin_attention *all = &args->after[query];
    bool coarse = args->precision == AKIN_HIGH_HALVES;
    /* Between two patterns the error is one draw, so this allows for a few deviations. */
    double of_value = fmax(AKIN_DITHER_ERROR * facts->peak, 3.5 * akin_usual_miss(args, query));
    double most_logit = args->beta * all->longest * facts->length;
    double of_logits =
        AKIN_SPLIT_ERROR * most_logit + (coarse ? args->beta * all->longest * of_value : 0);
    if (!(of_logits < 0.1) || length == 0)
        return 1;
    double focus = all->squares / (all->total * all->total), shrinking = all->longest / length;
    double cancelling = sqrt(focus) * shrinking, spread = sqrt(fmax(1 - focus, 1e-6));
    /* The greatest weight is one draw too, and may be off by nearly a whole step. */
    double top = 1 / all->total, of_top = 2.5 * top * (1 - top) * shrinking;
    double of_weights =
        coarse ? AKIN_DITHER_ERROR * fmax(cancelling, of_top) : AKIN_SPLIT_ERROR * cancelling;
    return hypot(of_logits * spread * fmax(cancelling, 1.0), of_weights) +
           (0x1p-23 + 0x1p-26 * most_logit) * shrinking;
}

/* The arguments are the squared lengths of the result, and of its distance from the query. */
AKIN_INLINE akin_hopfield_outcome akin_make_outcome(const akin_hopfield_args *args, uint32_t query,
                                                    double square, double moved) {
    const akin_attention *all = &args->after[query];
    const akin_query_facts *facts = &args->queries.facts[query];
    double shared = args->precision == AKIN_HIGH_HALVES
                        ? args->beta * akin_usual_miss(args, query) / sqrt(square)
                        : 0;
    akin_hopfield_outcome outcome = {{all->peak, log(all->total)},
                                     (float)akin_hopfield_error(args, query, sqrt(square)),
                                     (float)shared,
                                     (float)all->longest,
                                     moved > 0 ? (float)sqrt(moved / square) : 0.0f,
                                     facts->validation,
                                     all->total > 0};
    return outcome;
}
