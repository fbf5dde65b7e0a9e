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
template <int AT_ONCE = 2, class Add>
__device__ __forceinline__ double ordered_sum(uint32_t pitch, Add add) {
    double lanes[AKIN_ROW_STEP] = {};
#pragma unroll AT_ONCE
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

/* A stored type, as a value that carries it to a generic lambda. */
template <akin_type TYPE, class Bits> struct Stored {
    static constexpr akin_type type = TYPE;
    static constexpr int bytes = sizeof(Bits);

    Step<Bits> step;

    static __device__ __forceinline__ Stored at(const void *row, uint32_t column) {
        return {static_cast<const Step<Bits> *>(row)[column / AKIN_ROW_STEP]};
    }

    __device__ __forceinline__ double operator[](uint32_t i) const {
        return akin_load(TYPE, step.values, i);
    }
};

template <class Use> __device__ __forceinline__ auto with_type(akin_type type, Use use) {
    switch (type) {
    case AKIN_F16:
        return use(Stored<AKIN_F16, uint16_t>{});
    case AKIN_BF16:
        return use(Stored<AKIN_BF16, uint16_t>{});
    case AKIN_F8:
        return use(Stored<AKIN_F8, uint8_t>{});
    case AKIN_I8:
        return use(Stored<AKIN_I8, int8_t>{});
    case AKIN_U8:
        return use(Stored<AKIN_U8, uint8_t>{});
    default:
        return use(Stored<AKIN_F32, float>{});
    }
}

template <bool L2> __device__ __forceinline__ double add_column(double a, double b, double lane) {
    return L2 ? fma(a - b, a - b, lane) : fma(a, b, lane);
}

template <bool L2>
__device__ __forceinline__ double typed_sum(akin_type type, const void *row, const double *query,
                                            uint32_t pitch) {
    return with_type(type, [=](auto stored) {
        return ordered_sum(pitch, [=](uint32_t column, double(&lanes)[AKIN_ROW_STEP]) {
            auto x = decltype(stored)::at(row, column);
            Step<double> q = reinterpret_cast<const Step<double> *>(query)[column / AKIN_ROW_STEP];
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
                lanes[i] = add_column<L2>(q.values[i], x[i], lanes[i]);
        });
    });
}

/* The ordered sum of a query and a stored row. */
__device__ __forceinline__ double row_sum(const akin_layout &layout, bool l2, akin_place place,
                                          const double *query) {
    const char *row = static_cast<const char *>(akin_row_at(&layout, place));
    /* Asking for the whole row first costs one trip to memory instead of one for each step. */
    constexpr uint32_t SECTORS = 64;
    for (uint32_t at = threadIdx.x % OCTET * SECTORS; at < layout.row_bytes; at += OCTET * SECTORS)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row + at));
    return l2 ? typed_sum<true>(layout.type, row, query, layout.row_pitch)
              : typed_sum<false>(layout.type, row, query, layout.row_pitch);
}

/* NaN if the row lacks the field. */
__device__ __forceinline__ double wide_score(const akin_layout &layout, akin_place place,
                                             const double *query, double query_square) {
    double row_square = *akin_square_at(&layout, place);
    double sum = row_sum(layout, layout.metric == AKIN_L2, place, query);
    return row_square == AKIN_MISSING
               ? NAN
               : akin_wide_score(layout.metric, sum, query_square, row_square);
}

__device__ __forceinline__ double field_score(const akin_search_field &field, uint32_t query,
                                              akin_place place) {
    return wide_score(field.layout, place, field.exact + size_t{query} * field.layout.code_pitch,
                      field.states[query].square);
}

/* The exact hit of one row. */
template <bool FIELDS>
__device__ __forceinline__ akin_hit score_slot(const akin_search_args &args, uint32_t query,
                                               double query_square, uint32_t slot) {
    const akin_layout &layout = args.layout;
    akin_place place = akin_locate(&layout, args.segments, slot);
    uint32_t rank = *akin_rank_at(&layout, place);
    double total = 0;
    if (!FIELDS)
        total =
            wide_score(layout, place, args.exact + size_t{query} * layout.code_pitch, query_square);
    for (uint32_t i = 0; FIELDS && i < args.field_count; i++) {
        const akin_search_field &field = args.fields[i];
        double weight = field.weights[query].exact;
        double score = weight > 0 ? field_score(field, query, place) : NAN;
        total = isnan(score) ? total : akin_add_field(total, weight, field.layout.metric, score);
    }
    return akin_make_hit(layout.metric, akin_round_score(total), rank);
}
