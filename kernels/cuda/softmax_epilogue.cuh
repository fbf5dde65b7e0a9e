/* Turns a block's products, while they are still in registers, into a tile of attention weights for
 * each of its queries. kernels/common/hopfield.h has the scheme. Four neighbouring lanes share two
 * queries, as in kernels/cuda/product.cuh. */
#pragma once

#include "kernels/cuda/collective.cuh"

static_assert(uint32_t{AKIN_PRODUCT_COLUMNS} == AKIN_TILE_ROWS, "a block takes a tile");

class SoftmaxEpilogue {
    static constexpr uint32_t GROUPS = AKIN_PRODUCT_COLUMNS / 8;
    using Quartet = Lanes<4>;

    const akin_product_args &args;
    const akin_softmax_epilogue &how;
    float (&sums)[4 * GROUPS];
    uint32_t first_query, first_column; /* This thread's. */

    /* Calls use(sum, half, column) for all of this thread's sums. */
    template <class Use> __device__ __forceinline__ void each(Use use) {
#pragma unroll
        for (uint32_t i = 0; i < 4 * GROUPS; i++)
            use(sums[i], i / 2 % 2, i / 4 * 8 + i % 2);
    }

    /* Calls use(sum, half, length). Each call loads the lengths anew, for want of registers. */
    template <class Use> __device__ __forceinline__ void each_with_length(Use use) {
        uint32_t two[2];
        each([&](float &sum, uint32_t half, uint32_t column) {
            if (half == 0 && column % 2 == 0)
                asm volatile("ld.global.v2.b32 {%0, %1}, [%2];"
                             : "=r"(two[0]), "=r"(two[1])
                             : "l"(how.lengths + first_column + column));
            use(sum, half, akin_bits_float(two[column % 2]));
        });
    }

    __device__ __forceinline__ void scale_by_rows() {
        each_with_length([](float &sum, uint32_t, float length) { sum *= akin_scale_of(length); });
    }

    __device__ __forceinline__ uint32_t packed(uint32_t group, uint32_t half) const {
        const float *two = &sums[4 * group + 2 * half];
        return akin_f16_bits(two[0]) | uint32_t{akin_f16_bits(two[1])} << 16;
    }

    /* Neighbouring lanes exchange values, so that four lanes fill a whole sector at once. */
    __device__ __forceinline__ void store(uint32_t at) const {
        bool odd = Warp::lane() % 2;
#pragma unroll
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t query = first_query + 8 * half;
            uint16_t *to =
                how.weights + size_t{query} * how.pitch + at + first_column + (odd ? 6 : 0);
#pragma unroll
            for (uint32_t group = 0; group < GROUPS; group += 2) {
                uint32_t a = packed(group, half), b = packed(group + 1, half);
                uint32_t got = Warp::swap(odd ? a : b, 1);
                if (query < args.rows)
                    reinterpret_cast<uint2 *>(to)[size_t{2} * group] =
                        odd ? uint2{got, b} : uint2{a, got};
            }
        }
    }

  public:
    __device__ SoftmaxEpilogue(const akin_product_args &given, float (&products)[4 * GROUPS],
                               uint32_t query, uint32_t column)
        : args(given), how(given.softmax), sums(products), first_query(query),
          first_column(column) {
    }

    __device__ __forceinline__ void run() {
        akin_tile_weights tiles[2] = {akin_no_weights(), akin_no_weights()};
        float rates[2], factors[2], tops[2] = {1, 1}, longest = 0;
        if (how.rows_are_split)
            scale_by_rows();
        each_with_length([&](float &sum, uint32_t half, float length) {
            sum = length == AKIN_MISSING ? -INFINITY : sum;
            tiles[half].peak = fmaxf(tiles[half].peak, sum);
            longest = half ? longest : fmaxf(longest, length);
        });
#pragma unroll
        for (uint32_t half = 0; half < 2; half++) {
            tiles[half].peak = Quartet::reduce(tiles[half].peak, Greatest());
            rates[half] =
                akin_rate_of(how.beta, &how.facts[min(first_query + 8 * half, args.rows - 1)]);
        }
        each([&](float &sum, uint32_t half, uint32_t) {
            sum = akin_soft_weight(sum, tiles[half].peak, rates[half]);
            tiles[half].total += sum;
            tiles[half].squares = fmaf(sum, sum, tiles[half].squares);
        });
        if (how.rows_are_split) {
            scale_by_rows();
            tops[0] = tops[1] = 0;
            each([&](float sum, uint32_t half, uint32_t) { tops[half] = fmaxf(tops[half], sum); });
        }
#pragma unroll
        for (uint32_t half = 0; half < 2; half++)
            factors[half] = akin_choose_exponent(&tiles[half], rates[half],
                                                 Quartet::reduce(tops[half], Greatest()));
        each([&](float &sum, uint32_t half, uint32_t) { sum *= factors[half]; });
        if (!how.low_at) {
            /* With the total of the weights as they are stored, a dominant one's error cancels. */
            float totals[2] = {};
            each([&](float &sum, uint32_t half, uint32_t column) {
                totals[half] += sum = akin_dither(sum, first_column + column);
            });
            tiles[0].total = totals[0] / factors[0];
            tiles[1].total = totals[1] / factors[1];
        }
#pragma unroll
        for (uint32_t half = 0; half < 2; half++) {
            akin_tile_weights &tile = tiles[half];
            tile.total = Quartet::reduce(tile.total, Sum());
            tile.squares = Quartet::reduce(tile.squares, Sum());
            tile.longest = Quartet::reduce(longest, Greatest());
            size_t query = first_query + 8 * half;
            if (query < args.rows && Quartet::lane() == 0)
                how.tiles[(query * args.columns + first_column) / AKIN_TILE_ROWS] = tile;
        }

        store(0);
        if (how.low_at) {
            each([](float &sum, uint32_t, uint32_t) { sum -= akin_f16_value(akin_f16_bits(sum)); });
            store(how.low_at);
        }
    }
};
