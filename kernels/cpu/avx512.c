/* The screen's loops for x86-64 with AVX-512 VNNI. All other loops are those of AVX2. */
#include "kernels/cpu/avx2.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define AVX512_INLINE AVX512 __attribute__((always_inline)) static inline

enum { LANES = 16, SPAN = AKIN_GROUP_ROWS / LANES }; /* A group spans so many registers. */

static bool is_usable(void) {
    return akin_isa_avx2.is_usable() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni");
}

/* This is assembly because, given the intrinsic, GCC 12 copies the sums back and forth and spills
 * them. */
AVX512_INLINE __m512i add_products(__m512i sums, __m512i unsigned_codes, __m512i codes) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_codes), "v"(codes));
    return sums;
}

/* Rows' codes have 128 added, because one factor must be unsigned. This takes that out again. */
AVX512_INLINE __m512i correction_for(const int8_t *query, size_t quads) {
    __m512i sums = _mm512_setzero_si512();
    for (size_t quad = 0; quad < quads; quad += LANES)
        sums = add_products(sums, _mm512_set1_epi8(INT8_MIN),
                            _mm512_loadu_si512(query + quad * AKIN_QUAD));
    return _mm512_set1_epi32(-_mm512_reduce_add_epi32(sums));
}

/* `count` is a constant, so that all sums stay in registers: 24 of them for a full block. */
AVX512_INLINE void multiply_queries(const akin_block *block, size_t count,
                                    akin_products products[]) {
    __m512i sums[AKIN_BLOCK_QUERIES][SPAN];
#pragma GCC unroll 6
    for (size_t query = 0; query < count; query++) {
        __m512i correction = correction_for(block->queries[query], block->quads);
#pragma GCC unroll 6
        for (size_t i = 0; i < SPAN; i++)
            sums[query][i] = correction;
    }
    for (size_t quad = 0; quad < block->quads; quad++) {
        for (size_t line = quad * block->lines; line < (quad + 1) * block->lines; line++)
            __builtin_prefetch(block->ahead + line * AKIN_LINE_BYTES, 0, 2);
        __m512i rows[SPAN];
#pragma GCC unroll 6
        for (size_t i = 0; i < SPAN; i++)
            rows[i] = _mm512_loadu_si512(block->rows + (quad * SPAN + i) * sizeof *rows);
#pragma GCC unroll 6
        for (size_t query = 0; query < count; query++) {
            __m512i four = _mm512_set1_epi32(akin_quad_of(block->queries[query], quad));
#pragma GCC unroll 6
            for (size_t i = 0; i < SPAN; i++)
                sums[query][i] = add_products(sums[query][i], rows[i], four);
        }
    }
#pragma GCC unroll 6
    for (size_t query = 0; query < count; query++)
#pragma GCC unroll 6
        for (size_t i = 0; i < SPAN; i++)
            _mm512_storeu_si512(products[query] + i * LANES, sums[query][i]);
}

AVX512 static void multiply_codes(const akin_block *block, akin_products products[]) {
#pragma GCC unroll 6
    for (size_t count = 1; count <= AKIN_BLOCK_QUERIES; count++)
        if (block->count == count)
            multiply_queries(block, count, products);
}

/* akin_row_upper_bound and akin_bound_at, for the 16 rows from `first`. */
AVX512_INLINE __m512 upper_bounds_of(const akin_products products, const akin_row_terms *rows,
                                     const akin_query_terms *query, uint64_t live, int first) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i evens = _mm512_add_epi32(lanes, lanes);
    __m512 low = _mm512_loadu_ps(rows + first), high = _mm512_loadu_ps(rows + first + LANES / 2);
    __m512 reach = _mm512_permutex2var_ps(low, evens, high);
    __m512 bias = _mm512_permutex2var_ps(low, _mm512_or_si512(evens, _mm512_set1_epi32(1)), high);
    __m512 scale = _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(reach), 16));

    __m512 steps = _mm512_fmadd_ps(_mm512_cvtepi32_ps(_mm512_loadu_si512(products + first)),
                                   _mm512_set1_ps(query->scale), _mm512_set1_ps(query->slack));
    __m512 rest = _mm512_fmadd_ps(_mm512_set1_ps(query->error), reach, bias);
    __m512i upper_bounds = _mm512_castps_si512(_mm512_fmadd_ps(scale, steps, rest));
    upper_bounds =
        _mm512_or_si512(_mm512_andnot_si512(_mm512_set1_epi32(AKIN_GROUP_ROWS - 1), upper_bounds),
                        _mm512_add_epi32(lanes, _mm512_set1_epi32(first)));
    return _mm512_mask_mov_ps(_mm512_set1_ps(AKIN_NO_BOUND), (__mmask16)(live >> first),
                              _mm512_castsi512_ps(upper_bounds));
}

AVX512 static akin_group_bounds fold(const akin_products products, const akin_row_terms *rows,
                                     const akin_query_terms *query, uint64_t live) {
    __m512 best = upper_bounds_of(products, rows, query, live, 0),
           second = _mm512_set1_ps(AKIN_NO_BOUND);
#pragma GCC unroll 6
    for (int first = LANES; first < AKIN_GROUP_ROWS; first += LANES) {
        __m512 upper_bounds = upper_bounds_of(products, rows, query, live, first);
        second = _mm512_max_ps(second, _mm512_min_ps(best, upper_bounds));
        best = _mm512_max_ps(best, upper_bounds);
    }
    /* Live upper bounds differ in their position bits, so exactly one lane has the highest. That
     * lane's second highest then competes for second place. */
    float highest = _mm512_reduce_max_ps(best);
    __mmask16 winner = _mm512_cmpeq_ps_mask(best, _mm512_set1_ps(highest));
    return (akin_group_bounds){highest,
                               _mm512_reduce_max_ps(_mm512_mask_mov_ps(best, winner, second))};
}

const akin_isa akin_isa_avx512 = {
    .name = "avx512",
    .is_usable = is_usable,
    .rows_are_unsigned = true,
    .multiply_codes = multiply_codes,
    .fold = fold,
    .widen = akin_avx2_widen,
    .sum_lanes = akin_avx2_sum_lanes,
    .add_halves = akin_avx2_add_halves,
    .multiply = akin_avx2_multiply,
    .add_row = akin_avx2_add_row,
    .encode = akin_avx2_encode,
};
#else
static bool is_usable(void) {
    return false;
}

const akin_isa akin_isa_avx512 = {.name = "avx512", .is_usable = is_usable};
#endif
