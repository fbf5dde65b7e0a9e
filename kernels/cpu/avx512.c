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

/* The part begins at the queries' quad `before`. */
AVX512_INLINE void add_part(const akin_block *block, const akin_block_part *part, size_t before,
                            size_t count, __m512i sums[][SPAN]) {
    for (size_t quad = 0; quad < part->quads; quad++) {
        for (size_t line = quad * block->lines; line < (quad + 1) * block->lines; line++)
            __builtin_prefetch(part->ahead + line * AKIN_LINE_BYTES);
        __m512i rows[SPAN];
#pragma GCC unroll 6
        for (size_t i = 0; i < SPAN; i++)
            rows[i] = _mm512_loadu_si512(part->rows + (quad * SPAN + i) * sizeof *rows);
#pragma GCC unroll 6
        for (size_t query = 0; query < count; query++) {
            __m512i four = _mm512_set1_epi32(akin_quad_of(block->queries[query], before + quad));
#pragma GCC unroll 6
            for (size_t i = 0; i < SPAN; i++)
                sums[query][i] = add_products(sums[query][i], rows[i], four);
        }
    }
}

/* `count` is a constant, so that all sums stay in registers: 24 of them for a full block. */
AVX512_INLINE void multiply_queries(const akin_block *block, size_t count,
                                    akin_products products[]) {
    __m512i sums[AKIN_BLOCK_QUERIES][SPAN];
#pragma GCC unroll 6
    for (size_t query = 0; query < count; query++) {
        __m512i correction =
            correction_for(block->queries[query], block->parts[0].quads + block->parts[1].quads);
#pragma GCC unroll 6
        for (size_t i = 0; i < SPAN; i++)
            sums[query][i] = correction;
    }
    add_part(block, &block->parts[0], 0, count, sums);
    add_part(block, &block->parts[1], block->parts[0].quads, count, sums);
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

/* The bounds of plain.c, 16 rows at a time. */
AVX512 static uint64_t bound(const akin_products products, const akin_row_terms *rows,
                             const akin_query_terms *query, float upper_bounds[AKIN_GROUP_ROWS]) {
    const __m512i evens =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odds = _mm512_or_si512(evens, _mm512_set1_epi32(1));
    uint64_t reaching = 0;
#pragma GCC unroll 4
    for (int first = 0; first < AKIN_GROUP_ROWS; first += LANES) {
        __m512 low = _mm512_loadu_ps(rows + first),
               high = _mm512_loadu_ps(rows + first + LANES / 2);
        __m512 reach = _mm512_permutex2var_ps(low, evens, high);
        __m512 bias = _mm512_permutex2var_ps(low, odds, high);
        __m512 scale = _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(reach), 16));
        __m512 steps = _mm512_fmadd_ps(_mm512_cvtepi32_ps(_mm512_loadu_si512(products + first)),
                                       _mm512_set1_ps(query->scale), _mm512_set1_ps(query->slack));
        __m512 rest = _mm512_fmadd_ps(_mm512_set1_ps(query->error), reach, bias);
        __m512 bounds = _mm512_fmadd_ps(scale, steps, rest);
        _mm512_storeu_ps(upper_bounds + first, bounds);
        reaching |= (uint64_t)_mm512_cmp_ps_mask(bounds, _mm512_set1_ps(query->cutoff), _CMP_GE_OQ)
                    << first;
    }
    return reaching;
}

const akin_isa akin_isa_avx512 = {
    .name = "avx512",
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
    .make_mask_words = akin_avx2_make_mask_words,
};
#else
static bool is_usable(void) {
    return false;
}

const akin_isa akin_isa_avx512 = {.name = "avx512", .is_usable = is_usable};
#endif
