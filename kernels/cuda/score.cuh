/* The ordered sum of kernels/common/score.h on the GPU.
 *
 * Mapping: an octet of 8 neighbouring threads takes a row. Each thread owns 8 neighbouring lanes,
 *          so it loads 8 columns at once, and the first three levels of the tree are its own. */
#pragma once

#include "kernels/cuda/collective.cuh"

constexpr uint32_t OCTET = AKIN_OCTET;
static_assert(OCTET * AKIN_ROW_STEP == AKIN_LANES,
              "a thread loads one value for each of its lanes");

/* add(column, lanes) adds the 8 columns from `column` on. The whole octet gets the sum. */
template <class Add> __device__ __forceinline__ double ordered_sum(uint32_t pitch, Add add) {
    double lanes[AKIN_ROW_STEP] = {};
#pragma unroll 2
    for (uint32_t column = threadIdx.x % OCTET * AKIN_ROW_STEP; column < pitch;
         column += AKIN_LANES)
        add(column, lanes);
    double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
                 ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    unsigned octet = 0xFFu << (Warp::lane() / OCTET * OCTET);
    for (uint32_t distance = 1; distance < OCTET; distance *= 2)
        sum += __shfl_xor_sync(octet, sum, distance);
    return sum;
}

__device__ inline double ordered_square(akin_type type, const void *values, uint32_t pitch) {
    return ordered_sum(pitch, [=](uint32_t column, double(&lanes)[AKIN_ROW_STEP]) {
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
            double value = akin_load(type, values, column + i);
            lanes[i] = fma(value, value, lanes[i]);
        }
    });
}

/* Aligned so that it arrives in one or two wide loads. */
template <class Value> struct alignas(sizeof(Value) == 1 ? 8 : 16) Step {
    Value values[AKIN_ROW_STEP];
};

template <akin_type TYPE, class Bits, bool L2>
__device__ __forceinline__ double typed_sum(const void *row, const double *query, uint32_t pitch) {
    return ordered_sum(pitch, [=](uint32_t column, double(&lanes)[AKIN_ROW_STEP]) {
        Step<Bits> x = static_cast<const Step<Bits> *>(row)[column / AKIN_ROW_STEP];
        Step<double> q = reinterpret_cast<const Step<double> *>(query)[column / AKIN_ROW_STEP];
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
            double value = akin_load(TYPE, x.values, i), difference = q.values[i] - value;
            lanes[i] =
                L2 ? fma(difference, difference, lanes[i]) : fma(q.values[i], value, lanes[i]);
        }
    });
}

template <bool L2>
__device__ __forceinline__ double row_sum(akin_type type, const void *row, const double *query,
                                          uint32_t pitch) {
    switch (type) {
    case AKIN_F16:
        return typed_sum<AKIN_F16, uint16_t, L2>(row, query, pitch);
    case AKIN_BF16:
        return typed_sum<AKIN_BF16, uint16_t, L2>(row, query, pitch);
    case AKIN_F8:
        return typed_sum<AKIN_F8, uint8_t, L2>(row, query, pitch);
    case AKIN_I8:
        return typed_sum<AKIN_I8, int8_t, L2>(row, query, pitch);
    case AKIN_U8:
        return typed_sum<AKIN_U8, uint8_t, L2>(row, query, pitch);
    default:
        return typed_sum<AKIN_F32, float, L2>(row, query, pitch);
    }
}

/* The exact hit of one row. */
__device__ __forceinline__ akin_hit score_slot(const akin_search_args &args, const double *query,
                                               double query_square, uint32_t slot) {
    const akin_layout &layout = args.layout;
    akin_place place = akin_locate(&layout, args.segments, slot);
    const char *row = static_cast<const char *>(akin_row_at(&layout, place));
    /* Asking for the whole row first costs one trip to memory instead of one for each step. */
    constexpr uint32_t SECTORS = 64;
    for (uint32_t at = threadIdx.x % OCTET * SECTORS; at < layout.row_bytes; at += OCTET * SECTORS)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row + at));
    double row_square = *akin_square_at(&layout, place);
    uint32_t rank = *akin_rank_at(&layout, place);

    double sum = layout.metric == AKIN_L2
                     ? row_sum<true>(layout.type, row, query, layout.row_pitch)
                     : row_sum<false>(layout.type, row, query, layout.row_pitch);
    return akin_make_hit(layout.metric, akin_score(layout.metric, sum, query_square, row_square),
                         rank);
}
