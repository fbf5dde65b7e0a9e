/* The engine's and the tensor kernels for NVIDIA GPUs. This header has what the kernels and their
 * launchers must agree on: block sizes and shared memory.
 *
 * Each .cu file becomes one fatbin, which daemon/backends/cuda embeds and launches. There is no
 * host code here. A file opens with what limits its kernels, and how they map work to threads. The
 * .cuh files are shared pieces: collectives, copies, the ordered sum (score.cuh), selection, and
 * wrappers for Hopper's instructions. The arithmetic that defines an answer is in kernels/common.
 *
 * The screen and the dense product each have a Hopper form, on wgmma, and a portable form, on
 * mma.sync, for every card from Turing on. Both screens give the same answers.
 *
 * A library's matrix product would have written every score to memory. The screens reduce their
 * products in registers instead, and list only the few rows that reach a cutoff. */
#pragma once

#include "kernels/common/kernels.h"

enum {
    AKIN_WARP = 32,
    AKIN_OCTET = 8,   /* An octet is the 8 threads that share a row. */
    AKIN_BLOCK = 256, /* Threads, in every kernel but the screens. */
    AKIN_BLOCK_WARPS = AKIN_BLOCK / AKIN_WARP,
    AKIN_BLOCK_OCTETS = AKIN_BLOCK / AKIN_OCTET,

    /* Codes lie as the tensor cores read them, so that a plain copy fills shared memory: for each
     * tile of rows or panel of queries, step after step of 64 columns. */
    AKIN_PANEL_QUERIES = 64,
    AKIN_TILE_STEP_BYTES = AKIN_TILE_ROWS * AKIN_CODE_STEP,
    AKIN_PANEL_STEP_BYTES = AKIN_PANEL_QUERIES * AKIN_CODE_STEP,

    AKIN_STASH_BYTES = 48 * AKIN_WARP, /* For each warp of a screen: see kernels/cuda/stash.cuh. */
    AKIN_FEW_PROJECTED_QUERIES = 4,    /* In a block of project_queries_few. */
    AKIN_LISTING_BLOCK_GROUPS = 4 * AKIN_BLOCK,
    AKIN_RESCORING_BLOCKS = 3, /* In a multiprocessor. */

    AKIN_HOPPER_THREADS = 384,
    AKIN_TILE_TERMS_BYTES = AKIN_TILE_ROWS * sizeof(akin_row_terms),
    /* The screen's shared memory begins with its barriers, stashes and the queries' factors. */
    AKIN_HOPPER_FIXED_BYTES = 1024 + 8 * AKIN_STASH_BYTES + 2 * 32 * AKIN_PANEL_QUERIES,
    /* A tile's terms, its rows' factors, and their lengths. */
    AKIN_HOPPER_TERM_SET_BYTES = AKIN_TILE_ROWS * (sizeof(akin_row_terms) + 16) + 128,
    AKIN_HOPPER_ALIGNMENT = 1024, /* Of its operands in shared memory. */

    AKIN_PORTABLE_PANEL_THREADS = 128, /* For each panel of queries, or less, in a block. */
    /* Turing has neither asynchronous copies nor the shared memory for more. */
    AKIN_PORTABLE_STAGES = 3,
    AKIN_TURING_STAGES = 2,
    AKIN_FIELDS_SCREEN_QUERIES = 32,
    AKIN_FLOAT64_SCREEN_QUERIES = 32,

    AKIN_PRODUCT_STAGE_BYTES = (AKIN_PRODUCT_ROWS + AKIN_PRODUCT_COLUMNS) * AKIN_PRODUCT_DEPTH * 2,
    AKIN_HOPPER_PRODUCT_STAGES = 4,
    AKIN_PORTABLE_PRODUCT_STAGES = 2,
    AKIN_TURING_PRODUCT_STAGES = 1,

    AKIN_MERGED_COLUMNS = 4, /* Columns that one thread group merges. */
};

AKIN_INLINE size_t akin_portable_threads(size_t block_queries) {
    return (block_queries + AKIN_PANEL_QUERIES - 1) / AKIN_PANEL_QUERIES *
           AKIN_PORTABLE_PANEL_THREADS;
}

AKIN_INLINE uint32_t akin_merging_thread_group(const akin_hopfield_args *args) {
    return args->parts > AKIN_WARP ? AKIN_WARP : 1;
}

typedef struct {
    uint32_t panels;    /* Panels of queries in a block, each with a warpgroup: 1 or 2. */
    uint32_t stages;    /* In the ring through which rows stream. */
    uint32_t resident;  /* Whether queries stay in shared memory, or stream along with the rows. */
    uint32_t term_sets; /* In the ring for the rows' terms. */
    uint32_t turns;     /* Whether two warpgroups take turns to multiply. */
} akin_hopper_shape;
