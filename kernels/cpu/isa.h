/* The inner loops, one table for each instruction set. */
#pragma once

#include "kernels/common/kernels.h"

/* A group's codes lie as [dim / 4][64 rows][4 columns], so that one register holds
 * the same four columns of several rows. Terms lie in slot order, and queries' codes one query
 * after another. */
enum { AKIN_QUAD = 4, AKIN_QUAD_BYTES = AKIN_QUAD * AKIN_GROUP_ROWS };

/* The most queries that are multiplied with a group at once. */
enum { AKIN_BLOCK_QUERIES = 6, AKIN_LINE_BYTES = 64 };

/* AVX2 sums a run of so many columns in 16 bits: the first two of each quad apart from the last
 * two. That is exact if the magnitudes of a query's eight codes in such a sum add up to at most
 * 258, and no pair of its codes adds up to more than 128 in magnitude. */
enum { AKIN_RUN_QUADS = 4, AKIN_RUN = AKIN_RUN_QUADS * AKIN_QUAD };

/* The codes of a group that lie in one piece (codes.h), and where to fetch meanwhile. */
typedef struct {
    const int8_t *rows, *ahead;
    size_t quads;
} akin_block_part;

/* A group and some queries. Meanwhile, `lines` cache lines a quad are fetched. */
typedef struct {
    akin_block_part parts[2]; /* The second has quads only if the first has whole steps. */
    const int8_t *queries[AKIN_BLOCK_QUERIES];
    size_t count, lines;
} akin_block;

typedef int32_t akin_products[AKIN_GROUP_ROWS];

/* A product's sums are taken a strip at a time. */
enum { AKIN_STRIP_ROWS = 4, AKIN_STRIP_COLUMNS = 16 };

typedef struct {
    const char *name;
    bool (*is_usable)(void);
    bool rows_are_unsigned; /* Whether rows' codes are stored with 128 added. */
    bool sums_runs;         /* Whether queries' codes must keep to the limits of AKIN_RUN. */
    /* Gives each of the block's queries its products. */
    void (*multiply_codes)(const akin_block *block, akin_products products[]);
    /* Turns one query's products into upper bounds. Returns a bit for each that reaches the cutoff.
     */
    uint64_t (*bound)(const akin_products products, const akin_row_terms *rows,
                      const akin_query_terms *query, float upper_bounds[AKIN_GROUP_ROWS]);
    /* Converts `count` finite values, a multiple of 8, of a stored type. */
    void (*widen)(akin_type type, const void *values, size_t count, double *out);
    /* The ordered sum of kernels/common/score.h. The row has `count` finite values, a multiple of
     * 8, of a stored type or of float64. */
    double (*ordered_sum)(bool l2, const double *query, akin_type type, const void *row,
                          size_t count);
    /* Adds `count` f16 values, a multiple of 8, to `sums`. */
    void (*add_halves)(const uint16_t *halves, size_t count, float *sums);
    /* sums[4][16] += a[4][depth] b[depth][16] */
    void (*multiply)(const float *a, const float *b, size_t depth, float *sums);
    /* sums += weight * row, for a multiple of 8 values. */
    void (*add_row)(double weight, const double *row, size_t count, double *sums);
    /* Encodes factor * values - centre. Returns the codes' scale, at which 127 stands for no less
     * than `least_peak`. */
    float (*encode)(const double *values, double factor, const float *centre, size_t pitch,
                    double least_peak, int8_t *codes, akin_measures *measures);
    /* akin_make_mask_words of kernels/common/filtering.h. */
    void (*make_mask_words)(const akin_search_args *args, uint32_t filter, uint32_t first);
} akin_isa;

extern const akin_isa akin_isa_plain, akin_isa_avx2, akin_isa_avx512;

static inline int32_t akin_quad_of(const int8_t *query, size_t quad) {
    int32_t four;
    memcpy(&four, query + quad * AKIN_QUAD, sizeof four);
    return four;
}

/* Returns the least peak for factor * values - centre whose codes keep to the limits of AKIN_RUN,
 * even if each is rounded up by half a step. */
static inline double akin_peak_for_runs(const double *values, double factor, const float *centre,
                                        size_t pitch) {
    double peak = 0;
    for (size_t first = 0; first < pitch; first += AKIN_RUN) {
        for (size_t pair = first; pair < first + AKIN_QUAD; pair += 2) {
            double magnitudes = 0;
            for (size_t at = pair; at < first + AKIN_RUN; at += AKIN_QUAD) {
                double a = values[at] * factor - centre[at];
                double b = values[at + 1] * factor - centre[at + 1];
                magnitudes += fabs(a) + fabs(b);
                peak = fabs(a + b) > peak ? fabs(a + b) : peak;
            }
            peak = magnitudes / 2 > peak ? magnitudes / 2 : peak;
        }
    }
    return peak;
}

/* These are written for each instruction set to vectorise. */

__attribute__((always_inline)) static inline void
akin_add_row(double weight, const double *restrict row, size_t count, double *restrict sums) {
    for (size_t i = 0; i < count; i++)
        sums[i] += weight * row[i];
}

__attribute__((always_inline)) static inline uint64_t
akin_rows_reaching(const float upper_bounds[AKIN_GROUP_ROWS], float cutoff) {
    int any = 0;
    uint64_t rows = 0;
    for (uint32_t row = 0; row < AKIN_GROUP_ROWS; row++)
        any |= upper_bounds[row] >= cutoff;
    for (uint32_t row = 0; any && row < AKIN_GROUP_ROWS; row++)
        rows |= (uint64_t)(upper_bounds[row] >= cutoff) << row;
    return rows;
}
