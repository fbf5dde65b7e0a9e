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
enum { STRETCH_QUADS = 64, REGISTER_QUADS = 8 };

/* A stretch of one query, made safe for maddubs. That multiplies rows' unsigned codes by the
 * query's and adds each pair in 16 bits, which can saturate if the query's pair adds up to over 128
 * in magnitude. Few pairs do, so the second code of each is held back for a step of its own. */
typedef struct {
    int32_t quads[STRETCH_QUADS];
    uint64_t incomplete; /* A bit for each quad that has a code held back. */
    int32_t total;       /* Of all its codes. */
} stretch;

AVX2 static inline void hold_back(const int8_t *query, size_t quads, stretch *out) {
    __m256i totals = {0};
    out->incomplete = 0;
    for (size_t quad = 0; quad < quads; quad += REGISTER_QUADS) {
        __m256i codes = _mm256_loadu_si256((const void *)(query + quad * AKIN_QUAD));
        __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), codes);
        __m256i large = _mm256_cmpgt_epi16(_mm256_abs_epi16(pairs), _mm256_set1_epi16(128));
        _mm256_storeu_si256((void *)(out->quads + quad),
                            _mm256_andnot_si256(_mm256_slli_epi16(large, 8), codes));
        __m256i either = _mm256_or_si256(large, _mm256_slli_epi32(large, 16));
        out->incomplete |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(either)) << quad;
        totals = _mm256_add_epi32(totals, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
    __m128i four =
        _mm_add_epi32(_mm256_castsi256_si128(totals), _mm256_extracti128_si256(totals, 1));
    four = _mm_add_epi32(four, _mm_srli_si128(four, 8));
    out->total = _mm_cvtsi128_si32(four) + _mm_extract_epi32(four, 1);
}

AVX2 static inline void add_quad(const __m256i *rows, int32_t quad, __m256i sums[REGISTERS]) {
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++) {
        __m256i pairs = _mm256_maddubs_epi16(rows[i], _mm256_set1_epi32(quad));
        __m256i sum = sums[i], fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
        /* This is assembly because, given the intrinsic, GCC 12 puts all additions last and spills
         * the sums. */
        __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(fours));
        sums[i] = sum;
    }
}

AVX2 static inline void add_stretch(const akin_block *block, size_t index, size_t first,
                                    akin_products products) {
    const __m256i *rows = (const void *)(block->rows + first * AKIN_QUAD_BYTES);
    const int8_t *query = block->queries[index] + first * AKIN_QUAD;
    size_t quads = akin_min(block->quads - first, STRETCH_QUADS);
    /* Each query fetches its share, so that memory is busy all the time. */
    size_t pace = akin_ceil_div(block->lines * AKIN_LINE_BYTES, block->count);
    size_t fetched = (first * block->count + index * quads) * pace;
    stretch safe;
    hold_back(query, quads, &safe);

    __m256i sums[REGISTERS] = {0}, *stored = (void *)products;
    for (size_t quad = 0; quad < quads; quad++, fetched += pace) {
        for (size_t at = 0; at < pace; at += AKIN_LINE_BYTES)
            __builtin_prefetch(block->ahead + fetched + at, 0, 2);
        add_quad(rows + quad * REGISTERS, safe.quads[quad], sums);
    }
    for (uint64_t left = safe.incomplete; left; left &= left - 1) {
        size_t quad = akin_lowest_bit(left);
        add_quad(rows + quad * REGISTERS, akin_quad_of(query, quad) ^ safe.quads[quad], sums);
    }
    __m256i excess = _mm256_set1_epi32(128 * safe.total); /* Rows' codes have 128 added. */
#pragma GCC unroll 8
    for (size_t i = 0; i < REGISTERS; i++) {
        __m256i sum = _mm256_sub_epi32(sums[i], excess);
        _mm256_storeu_si256(stored + i, _mm256_add_epi32(_mm256_loadu_si256(stored + i), sum));
    }
}

AVX2 static void multiply_codes(const akin_block *block, akin_products products[]) {
    memset(products, 0, block->count * sizeof *products);
    for (size_t first = 0; first < block->quads; first += STRETCH_QUADS)
        for (size_t i = 0; i < block->count; i++)
            add_stretch(block, i, first, products[i]);
}

AVX2 static uint64_t bound(const akin_products products, const akin_row_terms *rows,
                           const akin_query_terms *query, float upper_bounds[AKIN_GROUP_ROWS]) {
    return akin_bound_group(products, rows, query, upper_bounds);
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
#define SUM_OF(TYPE) \
    case TYPE: \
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
                            int8_t *codes, size_t stride, akin_measures *measures) {
    __m256d peak = {0}, length = {0}, squares = {0}, residual = {0}, middles = {0}, along = {0};
    for (size_t at = 0; at < pitch; at += AKIN_QUAD) {
        __m256d centred =
            _mm256_loadu_pd(values + at) * factor - _mm256_cvtps_pd(_mm_loadu_ps(centre + at));
        peak = _mm256_max_pd(peak, _mm256_max_pd(centred, -centred));
    }
    float scale = akin_code_scale(fmax(fmax(peak[0], peak[1]), fmax(peak[2], peak[3])));
    double per_scale = 1.0 / scale;
    for (size_t at = 0; at < pitch; at += AKIN_QUAD, codes += stride) {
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

const akin_isa akin_isa_avx2 = {
    .name = "avx2",
    .is_usable = is_usable,
    .rows_are_unsigned = true,
    .multiply_codes = multiply_codes,
    .bound = bound,
    .widen = akin_avx2_widen,
    .ordered_sum = akin_avx2_ordered_sum,
    .add_halves = akin_avx2_add_halves,
    .multiply = akin_avx2_multiply,
    .add_row = akin_avx2_add_row,
    .encode = akin_avx2_encode,
};
#else
static bool is_usable(void) {
    return false;
}

const akin_isa akin_isa_avx2 = {.name = "avx2", .is_usable = is_usable};
#endif
