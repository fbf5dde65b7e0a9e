/* How the Hopper screen reduces the products in a thread's registers, those of one group and two
 * queries, to upper bounds. */
#pragma once

#include "kernels/cuda/codes.cuh"

/* Comparisons are the scarce instruction here, so a group's 64 upper bounds are taken as a square,
 * of which only the maxima along each axis are marked and ranked. The best upper bound leads on
 * both axes, which spells its position; the second best differs from it on at least one, and is
 * second there. */
struct Square {
    static constexpr uint32_t SIDE = 8;
    float across[SIDE], down[SIDE];

    __device__ __forceinline__ void add(uint32_t position, float upper_bound) {
        uint32_t y = position / SIDE, x = position % SIDE;
        across[y] = x ? fmaxf(across[y], upper_bound) : upper_bound;
        down[x] = y ? fmaxf(down[x], upper_bound) : upper_bound;
    }

    template <bool THREE> __device__ __forceinline__ TopBounds top() const {
        TopBounds y = highest<THREE>(across, 0, SIDE), x = highest<THREE>(down, 0, 1);
        float second = fmaxf(y.second, x.second);
        return {akin_bits_float(akin_float_bits(y.best) | akin_float_bits(x.best)),
                THREE ? akin_bound_at(second,
                                      akin_bound_position(y.second) | akin_bound_position(x.second))
                      : second,
                fmaxf(y.third, x.third)};
    }
};

/* Left to itself, the compiler takes four loads for this. */
__device__ __forceinline__ TermsPair load_terms(uint32_t address) {
    uint4 words;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(address));
    TermsPair both = {{{words.x, akin_bits_float(words.y)}, {words.z, akin_bits_float(words.w)}}};
    return both;
}

struct Folder {
    static constexpr uint32_t PAIR_BYTES = sizeof(TermsPair);

    const akin_search_args &args;
    uint32_t query; /* The thread also has the query 8 after this one. */
    akin_query_terms terms[2];
    const uint64_t *masks[2];
    uint64_t live[2] = {};

    __device__ __forceinline__ Folder(const akin_search_args &search, uint32_t first_of_warp)
        : args(search),
          query(first_of_warp + Warp::lane() / 4), terms{terms_of_query(args, query),
                                                         terms_of_query(args, query + 8)},
          masks{mask_of_query(args, query), mask_of_query(args, query + 8)} {
    }

    static __device__ uint32_t group_of(uint32_t tile) {
        return tile * AKIN_TILE_GROUPS + Warp::lane() % AKIN_TILE_GROUPS;
    }

    /* Call this well before the tile is reduced, so that the loads have arrived. */
    __device__ __forceinline__ void load_masks(uint32_t tile) {
        live[0] = masks[0][group_of(tile)];
        live[1] = masks[1][group_of(tile)];
    }

    template <bool MASKED>
    __device__ __forceinline__ void fill(Square (&squares)[2], const int (&products)[128],
                                         uint32_t row_terms) const {
#pragma unroll
        for (uint32_t pair = 0; pair < AKIN_GROUP_ROWS / 2; pair++) {
            TermsPair both = load_terms(row_terms + pair * AKIN_TILE_GROUPS * PAIR_BYTES);
#pragma unroll
            for (uint32_t i = 0; i < 4; i++) {
                uint32_t own = i / 2, position = 2 * pair + i % 2;
                squares[own].add(position,
                                 upper_bound_of<MASKED>(products[4 * pair + i], terms[own],
                                                        both.rows[i % 2], position, live[own]));
            }
        }
    }

    /* `row_terms` is the address of the tile's, in shared memory. */
    __device__ __forceinline__ void fold(const int (&products)[128], uint32_t row_terms,
                                         uint32_t tile) const {
        Square squares[2] = {};
        row_terms += Warp::lane() % AKIN_TILE_GROUPS * PAIR_BYTES;
        if (__all_sync(WHOLE_WARP, (live[0] & live[1]) == UINT64_MAX))
            fill<false>(squares, products, row_terms);
        else
            fill<true>(squares, products, row_terms);
#pragma unroll
        for (uint32_t own = 0; own < 2; own++)
            put_bounds(args, query + 8 * own, group_of(tile),
                       args.thirds ? squares[own].top<true>() : squares[own].top<false>());
    }
};
