/* The tensor-core product of kernels/common/dense.h, all but its multiplications.
 *
 * Mapping: block (x, y, z) takes 128 rows by 256 columns of part z, and each of its 8 warps 16 of
 *          those rows. Blocks that neighbour in x want the same lines of b.
 * Stages:  a stage holds 64 values of depth, as lines of 128 bytes with the 128-byte swizzle: 128
 *          lines of a, then 256 of b. If b runs down, those are 4 bands of 64 columns, each with a
 *          line for each depth.
 * Terms:   the low halves go first, while the sums are small and so lose less to truncation. */
#pragma once

#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/softmax_epilogue.cuh"

constexpr uint32_t LINE_BYTES = 128, LINE_CHUNKS = 8, CHUNK_VALUES = 8, CHUNK_BYTES = 16;
constexpr uint32_t B_AT = AKIN_PRODUCT_ROWS * LINE_BYTES;
constexpr uint32_t BAND_COLUMNS = 64, BAND_BYTES = AKIN_PRODUCT_DEPTH * LINE_BYTES;
constexpr uint32_t SLICE_DEPTH = 16; /* Of one multiplication. */

/* Sum 4j + 2h + i is that of row lane / 4 + 8h and column 8j + 2 (lane % 4) + i. */
using Sums = float[AKIN_PRODUCT_COLUMNS / 2];

__device__ inline uint32_t chunk_offset(uint32_t line, uint32_t chunk) {
    return line * LINE_BYTES + (chunk ^ line % LINE_CHUNKS) * CHUNK_BYTES;
}

template <bool DOWN> struct Product {
    static constexpr uint32_t LINES_AT_ONCE = AKIN_BLOCK / LINE_CHUNKS;

    const akin_product_args &args;
    uint32_t first_row, first_column, begin, end;
    const uint16_t *a, *b; /* The block's first lines. */
    uint32_t term, depth;  /* Of the next stage to be fetched. */

    __device__ explicit Product(const akin_product_args &given)
        : args(given), first_row(blockIdx.x * AKIN_PRODUCT_ROWS),
          first_column(blockIdx.y * AKIN_PRODUCT_COLUMNS), begin(blockIdx.z * args.part_depth),
          end(min(begin + args.part_depth, args.depth)), a(akin_line_of(&args.a, first_row)),
          b(DOWN ? nullptr : akin_line_of(&args.b, first_column)), term(term_from(0)),
          depth(begin) {
    }

    /* Term 0 has the low half of a, and term 1 that of b. */
    __device__ uint32_t term_from(uint32_t first) const {
        return first == 0 && args.a.low_at ? 0 : first <= 1 && args.b.low_at ? 1 : max(first, 2u);
    }

    __device__ uint32_t steps() const {
        uint32_t terms = 1 + (args.a.low_at != 0) + (args.b.low_at != 0);
        return terms * ((end - begin + AKIN_PRODUCT_DEPTH - 1) / AKIN_PRODUCT_DEPTH);
    }

    /* Copies LINES lines of 64 values, of which only `lines` lines and `values` values exist. */
    template <uint32_t LINES>
    static __device__ __forceinline__ void copy(char *to, const uint16_t *from, uint32_t pitch,
                                                int lines, int values) {
        uint32_t line = threadIdx.x / LINE_CHUNKS, chunk = threadIdx.x % LINE_CHUNKS;
        to += chunk_offset(line, chunk);
        from += size_t{line} * pitch + size_t{chunk} * CHUNK_VALUES;
        lines = static_cast<int>(chunk * CHUNK_VALUES) < values ? lines - line : 0;
#pragma unroll
        for (uint32_t i = 0; i < LINES; i += LINES_AT_ONCE)
            copy_chunk_or_zeros(to + size_t{i} * LINE_BYTES, from + size_t{i} * pitch,
                                static_cast<int>(i) < lines);
    }

    /* Starts the copies of the next stage, if there is one, as a batch. */
    __device__ __forceinline__ void fetch(char *stage) {
        if (term > 2) {
            copies_commit();
            return;
        }
        uint32_t a_half = term == 0 ? args.a.low_at : 0, b_half = term == 1 ? args.b.low_at : 0;
        int deep = end - depth, wide = args.columns - first_column;
        copy<AKIN_PRODUCT_ROWS>(stage, a + a_half + depth, args.a.pitch, args.rows - first_row,
                                deep);
        if (DOWN) {
            const uint16_t *lines = akin_line_of(&args.b, depth) + b_half + first_column;
#pragma unroll
            for (uint32_t at = 0; at < AKIN_PRODUCT_COLUMNS; at += BAND_COLUMNS)
                copy<AKIN_PRODUCT_DEPTH>(stage + (B_AT + at / BAND_COLUMNS * BAND_BYTES),
                                         lines + at, args.b.pitch, deep, wide - at);
        } else {
            copy<AKIN_PRODUCT_COLUMNS>(stage + B_AT, b + b_half + depth, args.b.pitch, wide, deep);
        }
        copies_commit();
        depth += AKIN_PRODUCT_DEPTH;
        if (depth >= end) {
            depth = begin;
            term = term_from(term + 1);
        }
    }

    __device__ __forceinline__ void store(Sums &sums) const {
        uint32_t column = first_column + Warp::lane() % 4 * 2;
        uint32_t of_warp = first_row + threadIdx.x / AKIN_WARP * 16;
        if (!DOWN && !args.out) {
            if (of_warp < args.rows)
                SoftmaxEpilogue(args, sums, of_warp + Warp::lane() / 4, column).run();
            return;
        }
#pragma unroll
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t row = of_warp + Warp::lane() / 4 + 8 * half;
            float *out =
                args.out + (size_t{blockIdx.z} * args.rows + row) * args.out_pitch + column;
#pragma unroll
            for (uint32_t at = 0; at < AKIN_PRODUCT_COLUMNS; at += 8)
                if (row < args.rows && column + at < args.columns)
                    *reinterpret_cast<float2 *>(out + at) = {sums[at / 2 + 2 * half],
                                                             sums[at / 2 + 2 * half + 1]};
        }
    }
};
