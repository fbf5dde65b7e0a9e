/* Where codes lie, and how a screen turns their products into the two highest keys of a group.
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
    return panel_codes(args.sides[args.side].codes, args.layout.code_pitch, panel);
}

/* Queries past the last are multiplied like any other, and dropped by put_keys. */
__device__ inline akin_query_terms terms_of_query(const akin_search_args &args, uint32_t query) {
    return args.sides[args.side].terms[min(query, args.queries - 1)];
}

__device__ inline const uint64_t *mask_of_query(const akin_search_args &args, uint32_t query) {
    return akin_mask_of(&args, min(query, args.queries - 1));
}

__device__ inline void put_keys(const akin_search_args &args, uint32_t query, uint32_t group,
                                akin_group_keys keys) {
    if (query < args.queries)
        args.keys[size_t{query} * args.tiles * AKIN_TILE_GROUPS + group] = keys;
}

__device__ __forceinline__ void merge_keys(akin_group_keys &keys, akin_group_keys other) {
    keys.second = fmaxf(fmaxf(keys.second, other.second), fminf(keys.best, other.best));
    keys.best = fmaxf(keys.best, other.best);
}

struct alignas(16) TermsPair {
    akin_row_terms rows[2];
};

__device__ inline const TermsPair *terms_of_tile(const akin_search_args &args, uint32_t tile) {
    return reinterpret_cast<const TermsPair *>(
        akin_terms_at(&args.layout, locate_tile(args, tile)));
}

/* The key of the row at that position of a group, without a branch on the data. */
template <bool MASKED>
__device__ __forceinline__ float key_of(int product, const akin_query_terms &query,
                                        akin_row_terms row, uint32_t position, uint64_t live) {
    float key = akin_row_key(product, &query, row);
    return !MASKED || live >> position & 1 ? key : AKIN_NO_KEY;
}

/* The highest two of COUNT keys, each marked first + stride * its index. */
template <uint32_t COUNT>
__device__ __forceinline__ akin_group_keys highest_two(const float (&keys)[COUNT], uint32_t first,
                                                       uint32_t stride) {
    akin_group_keys top = {};
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i += 2) {
        float a = akin_key_at(keys[i], first + i * stride);
        float b = akin_key_at(keys[i + 1], first + (i + 1) * stride);
        akin_group_keys pair = {fmaxf(a, b), fminf(a, b)};
        if (i == 0)
            top = pair;
        else
            merge_keys(top, pair);
    }
    return top;
}
