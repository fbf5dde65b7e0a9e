/* Where codes lie, and how a screen turns their products into the highest upper bounds of a group.
 *
 * In the result of any tensor-core instruction, thread t of a quad holds columns 8j + 2t and
 * 8j + 2t + 1. Rows are dealt into a tile's lines so that these are positions 2j and 2j + 1 of
 * group t. A thread then sees whole groups, and needs no other thread's help to reduce them. */
#pragma once

#include "kernels/cuda/collective.cuh"

constexpr uint32_t CHUNK = 16; /* Bytes: the unit of a load, and of the swizzle. */

/* The line of its tile that holds a slot's codes and terms. */
__device__ inline uint32_t line_of(uint32_t slot) {
    uint32_t position = slot % AKIN_GROUP_ROWS, group = slot / AKIN_GROUP_ROWS % AKIN_TILE_GROUPS;
    return position / 2 * 8 + group * 2 + position % 2;
}

/* The offset of a column within one step: wgmma's 64-byte swizzle, free of bank conflicts. */
__device__ inline uint32_t swizzled(uint32_t line, uint32_t column) {
    return line * AKIN_CODE_STEP + (column ^ (line / 2 % 4 * CHUNK));
}

/* The offset of a column within a tile or a panel of `lines` lines. */
__device__ inline uint32_t code_offset(uint32_t lines, uint32_t line, uint32_t column) {
    return column / AKIN_CODE_STEP * lines * AKIN_CODE_STEP +
           swizzled(line, column % AKIN_CODE_STEP);
}

__device__ inline akin_place locate_tile(const akin_search_args &args, uint32_t tile) {
    return akin_locate(&args.layout, args.segments, tile * AKIN_TILE_ROWS);
}

__device__ inline int8_t *panel_codes(int8_t *codes, uint32_t code_pitch, uint32_t panel) {
    return codes + size_t{panel} * AKIN_PANEL_QUERIES * code_pitch;
}

__device__ inline int8_t *panel_codes(const akin_search_args &args, uint32_t panel) {
    return panel_codes(args.generations[args.generation].codes, args.layout.code_pitch, panel);
}

/* Queries past the last are multiplied like any other, and dropped by put_bounds. */
__device__ inline akin_query_terms terms_of_query(const akin_search_args &args, uint32_t query) {
    return args.generations[args.generation].terms[min(query, args.queries - 1)];
}

__device__ inline const uint64_t *mask_of_query(const akin_search_args &args, uint32_t query) {
    return akin_mask_of(&args, min(query, args.queries - 1));
}

struct TopBounds {
    float best = AKIN_NO_BOUND, second = AKIN_NO_BOUND, third = AKIN_NO_BOUND;

    __device__ __forceinline__ void add(float upper_bound) {
        third = fmaxf(third, fminf(second, upper_bound));
        second = fmaxf(second, fminf(best, upper_bound));
        best = fmaxf(best, upper_bound);
    }
};

__device__ inline void put_bounds(const akin_search_args &args, uint32_t query, uint32_t group,
                                  TopBounds upper_bounds) {
    if (query >= args.queries)
        return;
    size_t at = size_t{query} * args.tiles * AKIN_TILE_GROUPS + group;
    args.upper_bounds[at] = {upper_bounds.best, upper_bounds.second};
    if (args.thirds)
        args.thirds[at] = upper_bounds.third;
}

struct alignas(16) TermsPair {
    akin_row_terms rows[2];
};

__device__ inline const TermsPair *terms_of_tile(const akin_search_args &args, uint32_t tile) {
    return reinterpret_cast<const TermsPair *>(
        akin_terms_at(&args.layout, locate_tile(args, tile)));
}

/* The upper bound of the row at that position of a group, without a branch on the data. */
template <bool MASKED>
__device__ __forceinline__ float upper_bound_of(int product, const akin_query_terms &query,
                                                akin_row_terms row, uint32_t position,
                                                uint64_t live) {
    float upper_bound = akin_row_upper_bound(product, &query, row);
    return !MASKED || live >> position & 1 ? upper_bound : AKIN_NO_BOUND;
}

/* akin_bound_at, in one instruction where the compiler takes two. */
__device__ __forceinline__ float marked(float upper_bound, uint32_t position) {
    asm("lop3.b32 %0, %0, 0xFFFFFFC0, %1, 0xEA;" : "+f"(upper_bound) : "r"(position));
    return upper_bound;
}

/* The highest two or three of COUNT upper bounds, each marked first + stride * its index. */
template <bool THREE, uint32_t COUNT>
__device__ __forceinline__ TopBounds highest(const float (&upper_bounds)[COUNT], uint32_t first,
                                             uint32_t stride) {
    TopBounds top;
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i += 2) {
        float a = marked(upper_bounds[i], first + i * stride);
        float b = marked(upper_bounds[i + 1], first + (i + 1) * stride);
        float high = fmaxf(a, b), low = fminf(a, b);
        if (i == 0) {
            top = {high, low};
            continue;
        }
        /* Two sorted lists, merged. */
        if (THREE)
            top.third = fmaxf(top.third, fmaxf(fminf(top.second, high), fminf(top.best, low)));
        top.second = fmaxf(fmaxf(top.second, low), fminf(top.best, high));
        top.best = fmaxf(top.best, high);
    }
    return top;
}
