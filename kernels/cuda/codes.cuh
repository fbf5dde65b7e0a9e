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

__device__ inline int8_t *panel_codes(const akin_search_args &args, uint32_t panel) {
    return args.sides[args.side].codes +
           size_t{panel} * AKIN_PANEL_QUERIES * args.layout.code_pitch;
}

/* Queries past the last are multiplied like any other, and dropped by put_keys. */
__device__ inline akin_query_terms terms_of_query(const akin_search_args &args, uint32_t query) {
    return args.sides[args.side].terms[min(query, args.queries - 1)];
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

/* Folds the rows at `position` and the next into `keys`. No branch depends on the data. */
template <bool MASKED>
__device__ __forceinline__ void fold_pair(akin_group_keys &keys, const akin_query_terms &query,
                                          const TermsPair &terms, int first_product,
                                          int second_product, uint32_t position, uint64_t live) {
    float first = akin_row_key(first_product, &query, terms.rows[0], position);
    float second = akin_row_key(second_product, &query, terms.rows[1], position + 1);
    if (MASKED) {
        first = live >> position & 1 ? first : AKIN_NO_KEY;
        second = live >> position & 2 ? second : AKIN_NO_KEY;
    }
    merge_keys(keys, {fmaxf(first, second), fminf(first, second)});
}
