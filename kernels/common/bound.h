/* The bound that lets an int8 scan give exact answers. docs/exact-search.md derives it.
 *
 * A row's merit rises with its score: gain * q.x for dot, the same of unit vectors for cosine, and
 * -|q - x|^2 / 2 for l2. Query and row are centred, u = gain * q - centre and v = x - centre, and
 * rounded to int8 codes whose integer product is P. Then, whatever was rounded on the way,
 *
 *     merit <= bound + query.offset,   where the row's upper bound is
 *     bound = row.scale * (P * query.scale + query.slack) + (query.error * row.reach + row.bias).
 *
 * If the codes hold only a head (basis.h), the error and the reach take in the tails' lengths.
 *
 * The slack grows as the root of the width, so wide rows have more survivors. */
#pragma once

#include "kernels/common/score.h"

/* Relative allowances. An upper bound takes at most 7 float32 roundings of 2^-24 each. A float64
 * sum of 16,384 terms, in any order, is within 2^-39 of the sum of their magnitudes; a score and
 * its terms take at most 7 such errors between them. */
#define AKIN_SLOP_32 0x1p-20
#define AKIN_SLOP_64 0x1p-36
/* Scales and lengths count as at least this. Their products then stay so far above the least
 * float32 that the allowances cover underflow as well. */
#define AKIN_TINY 0x1p-60
/* A query's error counts as at least its length over this; real ones are about twice that. */
#define AKIN_ERROR_RATIO 256.0
/* The error and the tail share one term of the bound. That loses least if a query's error is about
 * its length over this. */
#define AKIN_TAIL_RATIO 128.0

/* AKIN_NO_BOUND is the estimate of a masked row, and AKIN_LEAST_BOUND the least that a bound is
 * ever compared with. Real bounds are above -2^121. */
#define AKIN_NO_BOUND (-0x1p127f)
#define AKIN_LEAST_BOUND (-0x1p126f)

typedef struct {
    uint32_t reach_scale; /* Two bf16. Read as a float32, it is the reach or a little more. */
    float bias;
} akin_row_terms;

typedef struct {
    float scale, slack, error;
    float cutoff; /* The screen lists the rows whose upper bounds reach this, or none if NaN. */
    double gain, offset;
} akin_query_terms;

/* What encoding measures of a centred vector. All but `along` are squared lengths. */
typedef struct {
    double length;
    double codes;
    double residual; /* The squared length of what the codes miss. */
    double centre;
    double along; /* The product with the centre. */
    double tail;
} akin_measures;

AKIN_INLINE float akin_round_up_f32(double value) {
    float rounded = (float)value;
    return rounded < value ? akin_unordered(akin_ordered(rounded) + 1) : rounded;
}

AKIN_INLINE float akin_round_up_bf16(double positive) {
    return akin_bits_float((akin_float_bits(akin_round_up_f32(positive)) + 0xFFFFu) & ~0xFFFFu);
}

/* Returns the factor that normalises a vector, if the metric wants that. */
AKIN_INLINE double akin_unit_factor(akin_metric metric, double square) {
    return metric == AKIN_COSINE && square > 0 ? 1 / sqrt(square) : 1;
}

/* One far row would drag a mean away from all the others. So a centre leaves out the rows that are
 * over 64 times as long as is usual, by the mean of the exponents of their squares. */
typedef struct {
    int32_t exponents, rows;
} akin_sizes;

AKIN_INLINE akin_sizes akin_size_of(double square) {
    akin_sizes one = {square > 0 ? ilogb(square) : 0, square > 0};
    return one;
}

AKIN_INLINE double akin_outlier_square(akin_metric metric, akin_sizes sample) {
    return metric == AKIN_COSINE || sample.rows == 0
               ? INFINITY
               : ldexp(1.0, sample.exponents / sample.rows + 13);
}

/* Stretching a query changes no order under dot. This stretch cancels most of the centre, so that
 * queries much shorter than the rows prune as well as any. The arguments are q.q, q.centre and
 * centre.centre. */
AKIN_INLINE double akin_query_gain(akin_metric metric, double square, double along, double centre) {
    if (metric != AKIN_DOT || square == 0 || centre < 0x1p-80)
        return 1;
    return centre / fmax(along, sqrt(square * centre) / 16);
}

/* The step between codes, given the centred vector's largest magnitude. */
AKIN_INLINE float akin_code_scale(double peak) {
    return akin_round_up_bf16(fmax(peak / 127, AKIN_TINY));
}

/* Adds one centred value's share to the measures that do not depend on its code. */
AKIN_INLINE void akin_measure(double centred, double centre, akin_measures *sums) {
    sums->length += centred * centred;
    sums->centre += centre * centre;
    sums->along += centre * centred;
}

/* Encodes one centred value, and adds its share to all the measures. */
AKIN_INLINE int8_t akin_encode(double centred, double centre, double scale, double per_scale,
                               akin_measures *sums) {
    double code = akin_nearest(centred * per_scale), missed = centred - code * scale;
    akin_measure(centred, centre, sums);
    sums->codes += code * code;
    sums->residual += missed * missed;
    return (int8_t)code;
}

/* A residual's usual length, in steps: evenly spread rounding errors have a variance of 1/12. */
AKIN_INLINE double akin_usual_residual(uint32_t codes) {
    return sqrt(codes / 12.0);
}

/* `codes` is how many codes the row has: its dimension, or the width of a prefix. */
AKIN_INLINE akin_row_terms akin_make_row_terms(akin_metric metric, uint32_t codes, float scale,
                                               const akin_measures *row) {
    /* The query's slack pays for a usual residual, and the row's reach for the excess. */
    double excess = fmax(sqrt(row->residual) - scale * akin_usual_residual(codes), 0.0);
    double reach = fmax(scale * sqrt(row->codes) + AKIN_ERROR_RATIO * excess, AKIN_TINY);
    reach = sqrt(reach * reach + row->tail * AKIN_TAIL_RATIO);
    double bias = metric == AKIN_L2 ? -row->length / 2 : row->along;
    double summed = metric == AKIN_L2 ? row->length : sqrt(row->centre * row->length);
    akin_row_terms terms;
    terms.reach_scale = akin_float_bits(akin_round_up_bf16(reach)) | akin_float_bits(scale) >> 16;
    terms.bias = akin_round_up_f32(bias + AKIN_SLOP_32 * fabs(bias) + AKIN_SLOP_64 * summed);
    return terms;
}

AKIN_INLINE akin_query_terms akin_make_query_terms(akin_metric metric, uint32_t codes, float scale,
                                                   double gain, const akin_measures *query) {
    double length = fmax(sqrt(query->length), AKIN_TINY);
    double error = fmax(sqrt(query->residual), length / AKIN_ERROR_RATIO);
    error = sqrt(error * error + query->tail / AKIN_TAIL_RATIO);
    double offset = metric == AKIN_L2 ? -query->length / 2 : query->along + query->centre;
    double summed =
        metric == AKIN_L2 ? query->length : query->centre + sqrt(query->centre * query->length);
    akin_query_terms terms;
    terms.scale = scale;
    terms.slack = akin_round_up_f32(length * akin_usual_residual(codes) * (1 + AKIN_SLOP_32));
    /* The decoded query is at most twice as long as the query, which bounds the product's term. */
    terms.error = akin_round_up_f32(error + AKIN_SLOP_32 * (error + 2 * length));
    terms.cutoff = AKIN_LEAST_BOUND;
    terms.gain = gain;
    terms.offset = offset + AKIN_SLOP_64 * summed;
    return terms;
}

AKIN_INLINE float akin_multiply_add(float a, float b, float c) {
#ifdef AKIN_ON_DEVICE
    return fmaf(a, b, c);
#else
    return a * b + c; /* The allowance covers both forms. */
#endif
}

AKIN_INLINE float akin_row_upper_bound(int32_t product, const akin_query_terms *query,
                                       akin_row_terms row) {
    float steps = akin_multiply_add((float)product, query->scale, query->slack);
    float rest = akin_multiply_add(query->error, akin_bits_float(row.reach_scale), row.bias);
    return akin_multiply_add(akin_bits_float(row.reach_scale << 16), steps, rest);
}

/* The errors of rounding so many codes add up like noise, and so seldom pass this share of their
 * bound. */
AKIN_INLINE float akin_rounding_noise(uint32_t codes) {
    return fminf(3 / sqrtf((float)codes), 1);
}

/* Returns terms that turn a row's upper bound into an estimate, which is seldom too high. */
AKIN_INLINE akin_query_terms akin_estimating_terms(akin_query_terms terms, float noise) {
    terms.slack *= -noise;
    terms.error *= -noise;
    return terms;
}

/* Returns the lowest hit that a row with this estimate is likely to reach. */
AKIN_INLINE akin_hit akin_hit_of_estimate(akin_metric metric, const akin_query_terms *query,
                                          float estimate) {
    double merit = estimate - 0x1p-18 * fabs((double)estimate) + query->offset;
    double score = metric == AKIN_L2 ? sqrt(fmax(-2 * merit, 0.0)) : merit / query->gain;
    return akin_make_hit(metric, akin_round_score(score), UINT32_MAX) - ((akin_hit)1 << 32);
}

/* Converts a threshold to a cutoff for upper bounds: a row whose bound is below the cutoff cannot
 * tie with `threshold`, let alone beat it. A threshold of 0 excludes no row. Both roundings to
 * float32 are undone by two steps rather than one, because the step from +0 to -0 goes nowhere. */
AKIN_INLINE float akin_bound_cutoff(akin_metric metric, const akin_query_terms *query,
                                    akin_hit threshold) {
    if (threshold == 0)
        return AKIN_LEAST_BOUND;
    double below = akin_unordered((uint32_t)(threshold >> 32) - 2);
    double merit = metric == AKIN_L2 ? -below * below / 2 : below * query->gain;
    float rounded = (float)fmax(merit - query->offset, (double)AKIN_LEAST_BOUND);
    return akin_unordered(akin_ordered(rounded) - 2);
}

/* ---- Several fields ----
 *
 * A row's upper bound is the sum of its fields' bounds, each turned from a merit into a score and
 * weighted by its share of all the weights. So the upper bound bounds the score over that total,
 * which is a merit under dot with a gain of 1 / total. Queries have no gain of their own here. */

/* Added to the sum, for the underflow of 16 terms. */
#define AKIN_UNDERFLOW 0x1p-140f

typedef struct {
    double exact;
    float up, down; /* Its share, rounded each way. */
} akin_weight;

/* The terms of a row that lacks the field. Real ones have a scale. */
AKIN_INLINE bool akin_terms_are_missing(akin_row_terms row) {
    return row.reach_scale == 0;
}

/* `offset` is the query's, rounded up. The allowance covers these 4 roundings and 16 additions. */
AKIN_INLINE float akin_field_upper_bound(bool l2, float upper_bound, float offset,
                                         akin_weight weight) {
    float merit = upper_bound + offset, score = l2 ? -sqrtf(fmaxf(-2 * merit, 0.0f)) : merit;
    score += fabsf(score) * 0x1p-18f;
    return score * (score > 0 ? weight.up : weight.down);
}
