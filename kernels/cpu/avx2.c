/* The inner loops for x86-64 with AVX2, FMA and F16C. */
#include "kernels/cpu/avx2.h"

#include "protocol/common.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma,f16c")))
#define AVX2_INLINE AVX2 __attribute__((always_inline)) static inline

enum { REGISTERS = 8 }; /* Registers for running sums; the rest hold operands. */

static bool is_usable(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

/* The rows of so many quads stay in the first-level cache while a block's queries pass. */
enum { STRETCH_QUADS = 64 };

/* Rows' codes have 128 added, because one factor must be unsigned. Returns what that adds to each
 * of a run's sums. */
AVX2_INLINE __m256i excess_of(const int8_t *run) {
    __m256i codes = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)run));
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(INT8_MIN), codes);
    pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0x4E));
    return _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0xB1));
}

/* The 16-bit sums may wrap around on the way. Without the excess they are in range again. */
AVX2_INLINE void add_run(const __m256i *rows, const int8_t *run, __m256i sums[REGISTERS]) {
    __m256i excess = excess_of(run);
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++) {
        __m256i pairs = {0};
#pragma GCC unroll 4
        for (size_t quad = 0; quad < AKIN_RUN_QUADS; quad++)
            pairs = _mm256_add_epi16(
                pairs, _mm256_maddubs_epi16(rows[quad * REGISTERS + i],
                                            _mm256_set1_epi32(akin_quad_of(run, quad))));
        __m256i sum = sums[i];
        __m256i fours = _mm256_madd_epi16(_mm256_sub_epi16(pairs, excess), _mm256_set1_epi16(1));
        /* This is assembly because, given the intrinsic, GCC 12 puts all additions last and spills
         * the sums. */
        __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(fours));
        sums[i] = sum;
    }
}

/* The stretch begins at the part's quad `first`, and the part at the query's quad `before`. */
AVX2_INLINE void add_stretch(const akin_block *block, const akin_block_part *part, size_t index,
                             size_t before, size_t first, akin_products products) {
    const __m256i *rows = (const void *)(part->rows + first * AKIN_QUAD_BYTES);
    const int8_t *query = block->queries[index] + (before + first) * AKIN_QUAD;
    size_t quads = akin_min(part->quads - first, STRETCH_QUADS);
    /* Each query fetches its share, so that memory is busy all the time. */
    size_t pace = akin_ceil_div(block->lines * AKIN_LINE_BYTES, block->count);
    size_t fetched = (first * block->count + index * quads) * pace;
    pace *= AKIN_RUN_QUADS;

    __m256i sums[REGISTERS], *stored = (void *)products;
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++)
        sums[i] = before + first ? _mm256_loadu_si256(stored + i) : _mm256_setzero_si256();
    for (size_t quad = 0; quad < quads; quad += AKIN_RUN_QUADS, fetched += pace) {
        for (size_t at = 0; at < pace; at += AKIN_LINE_BYTES)
            __builtin_prefetch(part->ahead + fetched + at);
        add_run(rows + quad * REGISTERS, query + quad * AKIN_QUAD, sums);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++)
        _mm256_storeu_si256(stored + i, sums[i]);
}

AVX2 static void multiply_codes(const akin_block *block, akin_products products[]) {
    size_t before = 0;
    for (const akin_block_part *part = block->parts; part < block->parts + 2; part++) {
        for (size_t first = 0; first < part->quads; first += STRETCH_QUADS)
            for (size_t i = 0; i < block->count; i++)
                add_stretch(block, part, i, before, first, products[i]);
        before += part->quads;
    }
}

/* The bounds of plain.c, 8 rows at a time. */
AVX2 static uint64_t bound(const akin_products products, const akin_row_terms *rows,
                           const akin_query_terms *query, float upper_bounds[AKIN_GROUP_ROWS]) {
    const akin_query_terms own = *query;
    uint64_t reaching = 0;
#pragma GCC unroll 8
    for (int first = 0; first < AKIN_GROUP_ROWS; first += 8) {
        const akin_row_terms *eight = rows + first;
        __m256 low = _mm256_loadu2_m128((const void *)(eight + 4), (const void *)eight);
        __m256 high = _mm256_loadu2_m128((const void *)(eight + 6), (const void *)(eight + 2));
        __m256 reach = _mm256_shuffle_ps(low, high, 0x88),
               bias = _mm256_shuffle_ps(low, high, 0xDD);
        __m256 scale = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(reach), 16));
        __m256 product = _mm256_cvtepi32_ps(_mm256_loadu_si256((const void *)(products + first)));
        __m256 steps =
            _mm256_fmadd_ps(product, _mm256_set1_ps(own.scale), _mm256_set1_ps(own.slack));
        __m256 rest = _mm256_fmadd_ps(_mm256_set1_ps(own.error), reach, bias);
        __m256 bounds = _mm256_fmadd_ps(scale, steps, rest);
        _mm256_storeu_ps(upper_bounds + first, bounds);
        __m256 reaches = _mm256_cmp_ps(bounds, _mm256_set1_ps(own.cutoff), _CMP_GE_OQ);
        reaching |= (uint64_t)_mm256_movemask_ps(reaches) << first;
    }
    return reaching;
}

AVX2_INLINE __m256 load_eight(akin_type type, const void *values, size_t at) {
    const void *halves = (const uint16_t *)values + at, *bytes = (const uint8_t *)values + at;
    switch (type) {
    case AKIN_F16:
        return _mm256_cvtph_ps(_mm_loadu_si128(halves));
    case AKIN_BF16:
        return _mm256_castsi256_ps(
            _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(halves)), 16));
    case AKIN_F8: {
        /* As akin_finite_f8_value. Sign extension leaves a second sign bit, which the mask clears.
         */
        __m128i shifted = _mm_slli_epi16(_mm_cvtepi8_epi16(_mm_loadl_epi64(bytes)), 7);
        __m128i half = _mm_andnot_si128(_mm_set1_epi16(0x4000), shifted);
        return _mm256_mul_ps(_mm256_cvtph_ps(half), _mm256_set1_ps(256));
    }
    case AKIN_I8:
        return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes)));
    case AKIN_U8:
        return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes)));
    default:
        return _mm256_loadu_ps((const float *)values + at);
    }
}

/* Returns the first or the second four of the eight values from `at` on. */
AVX2_INLINE __m256d load_four(akin_type type, const void *values, size_t at, size_t second) {
    if (type == AKIN_F64)
        return _mm256_loadu_pd((const double *)values + at + 4 * second);
    if (type == AKIN_F32)
        return _mm256_cvtps_pd(_mm_loadu_ps((const float *)values + at + 4 * second));
    __m256 eight = load_eight(type, values, at);
    return _mm256_cvtps_pd(second ? _mm256_extractf128_ps(eight, 1)
                                  : _mm256_castps256_ps128(eight));
}

AVX2 void akin_avx2_widen(akin_type type, const void *values, size_t count, double *out) {
    for (size_t i = 0; i < count; i += AKIN_ROW_STEP) {
        __m256d first = load_four(type, values, i, 0), second = load_four(type, values, i, 1);
        _mm256_storeu_pd(out + i, first);
        _mm256_storeu_pd(out + i + 4, second);
    }
}

AVX2_INLINE double total_of(__m256d four) {
    return (four[0] + four[1]) + (four[2] + four[3]);
}

/* Returns total_of each of four registers. */
AVX2_INLINE __m256d totals_of(const __m256d fours[4]) {
    __m256d a = _mm256_hadd_pd(fours[0], fours[1]), b = _mm256_hadd_pd(fours[2], fours[3]);
    return _mm256_permute2f128_pd(a, b, 0x20) + _mm256_permute2f128_pd(a, b, 0x31);
}

/* Adds the columns from `first` on to half of the lanes, as far as the row has any. */
AVX2_INLINE void add_to_lanes(bool l2, const double *query, akin_type type, const void *row,
                              size_t first, size_t columns, __m256d sums[REGISTERS]) {
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++) {
        size_t at = i / 2 * AKIN_ROW_STEP;
        if (at >= columns)
            continue;
        __m256d a = _mm256_loadu_pd(query + first + 4 * i);
        __m256d b = load_four(type, row, first + at, i % 2);
        if (l2)
            a = b = a - b;
        sums[i] = _mm256_fmadd_pd(a, b, sums[i]);
    }
}

/* The registers hold half of the lanes, so there are two passes. */
AVX2_INLINE double sum_in_halves(bool l2, const double *query, akin_type type, const void *row,
                                 size_t count) {
    enum { HALF = AKIN_LANES / 2 };
    __m256d quarters[4];
    for (size_t half = 0; half < 2; half++) {
        __m256d sums[REGISTERS] = {0};
        size_t first = half * HALF;
        for (; first + HALF <= count; first += AKIN_LANES)
            add_to_lanes(l2, query, type, row, first, HALF, sums);
        if (first < count)
            add_to_lanes(l2, query, type, row, first, count - first, sums);
        quarters[2 * half] = totals_of(sums);
        quarters[2 * half + 1] = totals_of(sums + 4);
    }
    return total_of(totals_of(quarters));
}

/* Each type and each kind of sum gets a loop of its own. */
AVX2 double akin_avx2_ordered_sum(bool l2, const double *query, akin_type type, const void *row,
                                  size_t count) {
#define SUM_OF(TYPE)                                             \
    case TYPE:                                                   \
        return l2 ? sum_in_halves(true, query, TYPE, row, count) \
                  : sum_in_halves(false, query, TYPE, row, count)
    switch (type) {
        SUM_OF(AKIN_F16);
        SUM_OF(AKIN_BF16);
        SUM_OF(AKIN_F8);
        SUM_OF(AKIN_I8);
        SUM_OF(AKIN_U8);
        SUM_OF(AKIN_F64);
    default:
        SUM_OF(AKIN_F32);
    }
#undef SUM_OF
}

AVX2 void akin_avx2_add_halves(const uint16_t *halves, size_t count, float *sums) {
    for (size_t i = 0; i < count; i += AKIN_ROW_STEP)
        _mm256_storeu_ps(sums + i,
                         _mm256_add_ps(_mm256_loadu_ps(sums + i), load_eight(AKIN_F16, halves, i)));
}

AVX2 void akin_avx2_multiply(const float *a, const float *b, size_t depth, float *sums) {
    __m256 strip[REGISTERS] = {0};
    for (size_t k = 0; k < depth; k++, b += AKIN_STRIP_COLUMNS)
        for (size_t i = 0; i < REGISTERS; i++)
            strip[i] = _mm256_fmadd_ps(_mm256_set1_ps(a[i / 2 * depth + k]),
                                       _mm256_loadu_ps(b + i % 2 * 8), strip[i]);
    for (size_t i = 0; i < REGISTERS; i++)
        _mm256_storeu_ps(sums + 8 * i, _mm256_add_ps(_mm256_loadu_ps(sums + 8 * i), strip[i]));
}

AVX2 void akin_avx2_add_row(double weight, const double *row, size_t count, double *sums) {
    akin_add_row(weight, row, count, sums);
}

/* akin_encode, a quad at a time. */
AVX2 float akin_avx2_encode(const double *values, double factor, const float *centre, size_t pitch,
                            double least_peak, int8_t *codes, akin_measures *measures) {
    __m256d peak = {least_peak}, length = {0}, squares = {0}, residual = {0}, middles = {0},
            along = {0};
    for (size_t at = 0; at < pitch; at += AKIN_QUAD) {
        __m256d centred =
            _mm256_loadu_pd(values + at) * factor - _mm256_cvtps_pd(_mm_loadu_ps(centre + at));
        peak = _mm256_max_pd(peak, _mm256_max_pd(centred, -centred));
    }
    float scale = akin_code_scale(fmax(fmax(peak[0], peak[1]), fmax(peak[2], peak[3])));
    double per_scale = 1.0 / scale;
    for (size_t at = 0; at < pitch; at += AKIN_QUAD, codes += AKIN_QUAD) {
        __m256d middle = _mm256_cvtps_pd(_mm_loadu_ps(centre + at));
        __m256d centred = _mm256_loadu_pd(values + at) * factor - middle;
        __m128i whole = _mm256_cvtpd_epi32(centred * per_scale);
        __m256d code = _mm256_cvtepi32_pd(whole), missed = centred - code * (double)scale;
        length += centred * centred;
        squares += code * code;
        residual += missed * missed;
        middles += middle * middle;
        along += middle * centred;
        int32_t quad = _mm_cvtsi128_si32(_mm_shuffle_epi8(whole, _mm_cvtsi32_si128(0x0C080400)));
        memcpy(codes, &quad, sizeof quad);
    }
    *measures = (akin_measures){total_of(length),  total_of(squares), total_of(residual),
                                total_of(middles), total_of(along),   0};
    return scale;
}

AVX2 __attribute__((flatten)) void akin_avx2_make_mask_words(const akin_search_args *args,
                                                             uint32_t filter, uint32_t first) {
    akin_make_mask_words(args, filter, first);
}

const akin_isa akin_isa_avx2 = {
    .name = "avx2",
    .is_usable = is_usable,
    .rows_are_unsigned = true,
    .sums_runs = true,
    .multiply_codes = multiply_codes,
    .bound = bound,
    .widen = akin_avx2_widen,
    .ordered_sum = akin_avx2_ordered_sum,
    .add_halves = akin_avx2_add_halves,
    .multiply = akin_avx2_multiply,
    .add_row = akin_avx2_add_row,
    .encode = akin_avx2_encode,
    .make_mask_words = akin_avx2_make_mask_words,
};
#else
static bool is_usable(void) {
    return false;
}

const akin_isa akin_isa_avx2 = {.name = "avx2", .is_usable = is_usable};
#endif
