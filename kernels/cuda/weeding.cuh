/* Weeding rules out a listed row in float32, before it is scored in float64. Most cards are 32 or
 * 64 times slower in float64, and there that, and not the reading of rows, would limit re-scoring.
 *
 * A thread adds up an eighth of a row's terms, and an octet adds up its threads. So no term is
 * rounded more than pitch / 8 + 8 times, by 2^-24 each. Twice that also covers the rounding of the
 * allowance itself, and the errors of the float64 sum. */
#pragma once

#include "kernels/cuda/score.cuh"

/* Returns a sum that scores no worse than the ordered sum of the query and the row. */
template <bool L2, class Row>
__device__ __forceinline__ float hopeful_sum(const void *row, const float *query, uint32_t pitch) {
    constexpr float UNDERFLOW = 0x1p-130f;
    float2 sums = {0, 0}; /* Of the terms, and of their magnitudes. */
#pragma unroll 4
    for (uint32_t column = threadIdx.x % OCTET * AKIN_ROW_STEP; column < pitch;
         column += AKIN_LANES) {
        Row x = Row::at(row, column);
        auto q = Stored<AKIN_F32, float>::at(query, column);
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
            float own = q.step.values[i], other = akin_load_f32(Row::type, x.step.values, i);
            float a = L2 ? own - other : own, b = L2 ? a : other;
            sums = {fmaf(a, b, sums.x), fmaf(fabsf(a), fabsf(b), sums.y)};
        }
    }
    for (uint32_t distance = 1; distance < OCTET; distance *= 2)
        sums = {sums.x + __shfl_xor_sync(own_octet(), sums.x, distance),
                sums.y + __shfl_xor_sync(own_octet(), sums.y, distance)};
    uint32_t roundings = pitch / OCTET + 8;
    float allowance = fmaf(static_cast<float>(roundings) * 0x1p-23f, sums.y, UNDERFLOW);
    return L2 ? fmaxf(sums.x - allowance, 0) : sums.x + allowance;
}

/* Whether the row's hit may reach the query's threshold. Every step from the sums to the hit keeps
 * their order. */
template <bool FIELDS>
__device__ __forceinline__ bool may_reach_threshold(const akin_search_args &args, uint32_t query,
                                                    uint32_t slot) {
    akin_place place = akin_locate(&args.layout, args.segments, slot);
    double best = total_score<FIELDS>(args, query, place, [&](const auto &field) {
        const akin_layout &layout = field.layout;
        const auto *row = static_cast<const char *>(akin_row_at(&layout, place));
        const float *values = field.narrow + size_t{query} * layout.code_pitch;
        prefetch(row, min(layout.row_bytes, BYTES_AHEAD));
        return with_type(layout.type, [&](auto stored) {
            using Row = decltype(stored);
            return layout.metric == AKIN_L2
                       ? hopeful_sum<true, Row>(row, values, layout.row_pitch)
                       : hopeful_sum<false, Row>(row, values, layout.row_pitch);
        });
    });
    return akin_make_hit(args.layout.metric, akin_round_score(best), 0) >=
           args.states[query].threshold;
}
