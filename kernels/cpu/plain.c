/* The inner loops in plain C, for any processor. */
#include "kernels/cpu/isa.h"

static bool is_usable(void) {
    return true;
}

static void add_part(const akin_block_part *part, const int8_t *query, int32_t *restrict products) {
    for (size_t quad = 0; quad < part->quads; quad++) {
        const int8_t *q = query + quad * AKIN_QUAD, *x = part->rows + quad * AKIN_QUAD_BYTES;
        /* Two products of codes, at most 127 each, fit in 16 bits, which vectorises better. */
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++, x += AKIN_QUAD)
            products[row] +=
                (int16_t)(q[0] * x[0] + q[1] * x[1]) + (int16_t)(q[2] * x[2] + q[3] * x[3]);
    }
}

static void multiply_codes(const akin_block *block, akin_products products[]) {
    for (size_t i = 0; i < block->count; i++) {
        memset(products[i], 0, sizeof products[i]);
        add_part(&block->parts[0], block->queries[i], products[i]);
        add_part(&block->parts[1], block->queries[i] + block->parts[0].quads * AKIN_QUAD,
                 products[i]);
    }
}

static uint64_t bound(const akin_products products, const akin_row_terms *rows,
                      const akin_query_terms *query, float *restrict upper_bounds) {
    for (uint32_t row = 0; row < AKIN_GROUP_ROWS; row++)
        upper_bounds[row] = akin_row_upper_bound(products[row], query, rows[row]);
    return akin_rows_reaching(upper_bounds, query->cutoff);
}

static void widen(akin_type type, const void *values, size_t count, double *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = akin_load(type, values, i);
}

/* Sums eight lanes at a time, which stay in registers. */
__attribute__((always_inline)) static inline void sum_lanes(bool l2, const double *query,
                                                            akin_type type, const void *row,
                                                            size_t count,
                                                            double lanes[AKIN_LANES]) {
    for (size_t lane = 0; lane < AKIN_LANES; lane += AKIN_ROW_STEP) {
        double own[AKIN_ROW_STEP] = {0};
        for (size_t first = lane; first < count; first += AKIN_LANES) {
#pragma GCC unroll 8
            for (size_t i = 0; i < AKIN_ROW_STEP; i++) {
                double q = query[first + i], x = akin_load(type, row, first + i);
                /* The product of two float32 is exact in float64, so there a sum equals an fma. */
                own[i] = l2 ? fma(q - x, q - x, own[i]) : q * x + own[i];
            }
        }
        memcpy(lanes + lane, own, sizeof own);
    }
}

/* The products of float32 and of float64 rows get loops of their own, which vectorise. */
static double ordered_sum(bool l2, const double *query, akin_type type, const void *row,
                          size_t count) {
    double lanes[AKIN_LANES];
    if (!l2 && type == AKIN_F32)
        sum_lanes(false, query, AKIN_F32, row, count, lanes);
    else if (!l2 && type == AKIN_F64)
        sum_lanes(false, query, AKIN_F64, row, count, lanes);
    else
        sum_lanes(l2, query, type, row, count, lanes);
    for (size_t left = AKIN_LANES / 2; left; left /= 2)
        for (size_t i = 0; i < left; i++)
            lanes[i] = lanes[2 * i] + lanes[2 * i + 1];
    return lanes[0];
}

static void add_halves(const uint16_t *halves, size_t count, float *sums) {
    for (size_t i = 0; i < count; i++)
        sums[i] += akin_f16_value(halves[i]);
}

/* Left to itself, GCC vectorises this along the depth, which is several times slower. */
static void multiply(const float *a, const float *b, size_t depth, float *sums) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    enum { FOURS = AKIN_STRIP_COLUMNS / 4 };
    for (size_t row = 0; row < AKIN_STRIP_ROWS; row++, sums += AKIN_STRIP_COLUMNS) {
        four own[FOURS];
        memcpy(own, sums, sizeof own);
        for (size_t k = 0; k < depth; k++)
#pragma GCC unroll 4
            for (size_t i = 0; i < FOURS; i++)
                own[i] += a[row * depth + k] * ((const four *)b)[k * FOURS + i];
        memcpy(sums, own, sizeof own);
    }
}

static float encode(const double *values, double factor, const float *centre, size_t pitch,
                    double least_peak, int8_t *codes, akin_measures *measures) {
    /* Padding, which is most of a short vector, adds nothing to the measures. */
    for (; pitch && values[pitch - 1] == 0 && centre[pitch - 1] == 0; pitch--)
        codes[pitch - 1] = 0;
    double peak = least_peak;
    for (size_t column = 0; column < pitch; column++) {
        double magnitude = fabs(values[column] * factor - centre[column]);
        peak = magnitude > peak ? magnitude : peak;
    }
    float scale = akin_code_scale(peak);
    double per_scale = 1.0 / scale;
    akin_measures sums = {0};
    for (size_t column = 0; column < pitch; column++)
        codes[column] = akin_encode(values[column] * factor - centre[column], centre[column], scale,
                                    per_scale, &sums);
    *measures = sums;
    return scale;
}

const akin_isa akin_isa_plain = {
    .name = "plain",
    .is_usable = is_usable,
    .multiply_codes = multiply_codes,
    .bound = bound,
    .widen = widen,
    .ordered_sum = ordered_sum,
    .add_halves = add_halves,
    .multiply = multiply,
    .add_row = akin_add_row,
    .encode = encode,
    .make_mask_words = akin_make_mask_words,
};
