/* How the Hopper screen has the tensor cores compare upper bounds with cutoffs. Making each bound
 * in registers would take longer than multiplying 500 columns.
 *
 * Divided by both scales, "bound >= cutoff" reads P + R >= 0, where P is the codes' product and
 *
 *     R = slack / s_q + error / s_q * reach / s_x + 1 / s_q * bias / s_x - cutoff / s_q * 1 / s_x.
 *
 * That is a short product of a query's factors and a row's. One product in bf16 leaves ZERO + R in
 * the accumulators, as float32. Within 2^22 of ZERO, neighbouring floats are 1 apart, so the int8
 * product can go on from their bits as integers. The result is the row's margin, and it reaches
 * ZERO if P + R >= 0. Where R is beyond 2^22, it settles the matter alone, provided that P is not.
 *
 * A factor is split into two bf16, which hold it to 2^-17. A tensor core sums with at least the
 * precision of float32, but may truncate. So R is raised by ALLOWANCE of each term, and by UNITS
 * for the sum's errors around ZERO. A tile whose factors or products may leave these ranges has no
 * margins, and its bounds are made in registers. */
#pragma once

#include "kernels/cuda/codes.cuh"

namespace margins {

constexpr float ZERO = 0x1.8p23f, MOST_PRODUCT = 0x1p22f;
constexpr float ALLOWANCE = 0x1p-14f, UNITS = 64;
constexpr float MOST_FACTOR = 0x1p61f; /* No sum of 16 products overflows. */

/* The factors of one query or row. The length is at least that of its codes, or infinite if a
 * factor is out of range. */
struct Factors {
    float reach, bias, cutoff, length;

    __device__ __forceinline__ Factors(float for_reach, float for_bias, float for_cutoff,
                                       float codes)
        : reach(for_reach), bias(for_bias), cutoff(for_cutoff),
          length(fabsf(reach) + fabsf(bias) + fabsf(cutoff) <= MOST_FACTOR ? codes : INFINITY) {
    }
};

__device__ __forceinline__ float raised(float value) {
    return fmaf(fabsf(value), ALLOWANCE, value);
}

/* Rounds two floats to bf16, the first into the low half. */
__device__ __forceinline__ uint32_t two_bf16(float first, float second) {
    uint32_t both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    return both;
}

__device__ __forceinline__ float high_part(float value) {
    return akin_bits_float(two_bf16(0, value));
}

/* A scale is a normal number, and its inverse here is within one rounding. */
__device__ __forceinline__ float inverse(float scale) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(scale));
    return scale;
}

/* A row's 8 columns serve twice: with the high parts of a query's factors, and with the low. */
struct RowOperand {
    uint4 columns;
    float length;

    __device__ __forceinline__ RowOperand(akin_row_terms row, float longest_codes) {
        float per_scale = inverse(akin_bits_float(row.reach_scale << 16));
        float reach = raised(akin_bits_float(row.reach_scale) * per_scale);
        Factors own(reach, raised(row.bias * per_scale), per_scale, fminf(reach, longest_codes));
        auto split = [](float value) { return two_bf16(value, value - high_part(value)); };
        columns = {two_bf16(1, 0), split(own.reach), split(own.bias), split(own.cutoff)};
        length = own.length;
    }
};

/* A query without a cutoff has only zeros, so its margins stay far below ZERO. */
struct QueryOperand {
    uint4 high, low;
    float length;

    __device__ __forceinline__ QueryOperand(const akin_query_terms &query, uint32_t codes) {
        float per_scale = inverse(query.scale), slack = query.slack * per_scale;
        /* The slack is the query's length times sqrt(codes / 12). A computed head may be a little
         * longer than that, and rounding moves each code by at most a half. */
        float count = static_cast<float>(codes);
        Factors own(query.error * per_scale, per_scale, raised(-query.cutoff * per_scale),
                    raised((slack * 3.47f + count / 2) * rsqrtf(count)));
        auto twice = [](float value) { return two_bf16(value, value); };
        auto rest = [&](float value) { return twice(value - high_part(value)); };
        high = {two_bf16(ZERO, 0), twice(own.reach), twice(own.bias), twice(own.cutoff)};
        low = {two_bf16((slack + UNITS) * (1 + 0x1p-7f), 0), rest(own.reach), rest(own.bias),
               rest(own.cutoff)};
        length = own.length;
        if (isnan(query.cutoff)) {
            high = low = {};
            length = 0;
        }
    }
};

/* Returns the upper bound of a row whose margin has reached ZERO. R is computed here without the
 * allowances, so the product that is recovered is a little too high, and never too low. */
__device__ __forceinline__ float upper_bound(float margin, const akin_query_terms &query,
                                             akin_row_terms row) {
    float per_query = inverse(query.scale),
          per_row = inverse(akin_bits_float(row.reach_scale << 16));
    float units = fmaf(query.error * per_query, akin_bits_float(row.reach_scale) * per_row,
                       query.slack * per_query);
    units = fmaf(per_query, row.bias * per_row, units);
    units = fmaf(-query.cutoff * per_query, per_row, units);
    int product = __float_as_int(margin) - __float_as_int(fmaxf(ZERO + units, ZERO - MOST_PRODUCT));
    return akin_row_upper_bound(min(product + 1, static_cast<int>(MOST_PRODUCT)), &query, row);
}

} // namespace margins
