/* Where codes lie, and how a screen finds the terms that turn their products into upper bounds.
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

__device__ inline const akin_generation &generation_of(const akin_search_args &args) {
    return args.generations[args.generation];
}

/* Whether the step is the first of a tile's near codes, or of its far ones. */
__device__ inline bool begins_run(const akin_layout &layout, const akin_generation &generation,
                                  uint32_t step) {
    return step == 0 || step * AKIN_CODE_STEP == akin_near_width(&layout, generation.basis.axes);
}

/* Returns the run that begins at that step. */
__device__ inline const int8_t *run_of_tile(const akin_layout &layout, akin_place tile,
                                            uint32_t step) {
    return step ? akin_far_codes_at(&layout, tile) : akin_near_codes_at(&layout, tile);
}

__device__ inline int8_t *panel_codes(const akin_generation &generation, uint32_t panel) {
    return generation.codes + size_t{panel} * AKIN_PANEL_QUERIES * generation.width;
}

/* Queries past the last are multiplied like any other, but nothing reaches their cutoff. */
__device__ inline akin_query_terms
terms_of_query(const akin_search_args &args, const akin_generation &generation, uint32_t query) {
    akin_query_terms terms = akin_screening_terms(&args, &generation, min(query, args.queries - 1));
    terms.cutoff = query < args.queries ? terms.cutoff : NAN;
    return terms;
}

__device__ inline const uint64_t *mask_of_query(const akin_search_args &args, uint32_t query) {
    return akin_mask_of(&args, min(query, args.queries - 1));
}

/* A tile of a sample is made up of 16 pieces, each in its own place, from tiles that lie far apart.
 * A piece is 16 lines, which hold 4 positions of each group. */
constexpr uint32_t PIECES = 16, PIECE_POSITIONS = AKIN_GROUP_ROWS / PIECES;
constexpr uint32_t PIECE_BYTES = AKIN_TILE_STEP_BYTES / PIECES; /* In each step. */

/* Returns the tile that gives a piece to the screen's nth. It may lie past the generation's end. */
__device__ inline uint32_t tile_of_piece(const akin_search_args &args, uint32_t nth,
                                         uint32_t piece) {
    uint32_t sources = min(args.scan.stride, PIECES), apart = max(args.scan.stride / PIECES, 1u);
    return args.scan.first + ((piece & (sources - 1)) * args.scan.count + nth) * apart;
}

__device__ inline akin_place locate_piece(const akin_search_args &args, uint32_t nth,
                                          uint32_t piece) {
    return locate_tile(args,
                       min(tile_of_piece(args, nth, piece), generation_of(args).end_tile - 1));
}

/* Returns the mask of a group of the screen's nth tile, as far as COUNT pieces from `first` go. */
template <uint32_t COUNT>
__device__ __forceinline__ uint64_t mask_of_pieces(const akin_search_args &args,
                                                   const uint64_t *mask, uint32_t nth,
                                                   uint32_t group, uint32_t first) {
    uint64_t live = 0;
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t piece = first + i, tile = tile_of_piece(args, nth, piece);
        uint64_t word =
            tile < generation_of(args).end_tile ? mask[tile * AKIN_TILE_GROUPS + group] : 0;
        live |= word & uint64_t{(1u << PIECE_POSITIONS) - 1} << piece * PIECE_POSITIONS;
    }
    return live;
}

/* `nth` counts the groups that the screen reads. */
__device__ inline void put_estimate(const akin_search_args &args, uint32_t query, uint32_t nth,
                                    float estimate) {
    if (query < args.queries)
        args.estimates[size_t{query} * args.scan.count * AKIN_TILE_GROUPS + nth] = estimate;
}

struct alignas(16) TermsPair {
    akin_row_terms rows[2];
};

__device__ inline const TermsPair *
terms_of_tile(const akin_layout &layout, const akin_generation &generation, akin_place tile) {
    return reinterpret_cast<const TermsPair *>(
        akin_prefix_terms(&layout, &generation.basis, generation.prefix, tile));
}
