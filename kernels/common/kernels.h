/* The engine's kernels and their arguments, which every back end implements from the same code.
 *
 * This folder holds what decides an answer: how rows lie in memory (layout.h), how values are
 * validated and rounded (values.h), the order of a score's sum (score.h), and the upper bound that
 * lets an int8 screen be exact (bound.h). search.h, pairs.h, dense.h and hopfield.h have each
 * family's arguments and the arithmetic of one element. kernels/cpu and kernels/cuda add only the
 * loops around that.
 *
 * Everything here is a plain struct or a pure inline function, and compiles for the host and for a
 * GPU. Pointers are into the back end's memory. The engine sizes and places every array, so a
 * kernel allocates nothing and calls nothing outside kernels/.
 *
 * Each back end could have had its own arithmetic, checked against a tolerance. Sharing the code is
 * what gives every back end the same bits. */
#pragma once

#include "kernels/common/hopfield.h"
#include "kernels/common/pairs.h"
#include "kernels/common/search.h"

typedef enum {
    AKIN_COPY_BYTES, /* For a back end to use in place of a small copy. */

    AKIN_STORE_ROWS,   /* Converts and validates new rows, and sums their squares. */
    AKIN_FETCH_ROWS,   /* Gathers stored rows. */
    AKIN_AVERAGE_ROWS, /* Makes a centre from a sample of rows. */
    AKIN_ENCODE_ROWS,  /* Makes rows' codes and terms around a centre. */

    AKIN_ENCODE_QUERIES, /* Validates and encodes queries, and resets their states. */
    AKIN_WEIGH_FIELDS,   /* Makes one query's terms and state of those of its fields. */
    AKIN_SCREEN,         /* Keeps the highest upper bounds of each query in each group. */
    AKIN_SCREEN_FIELDS,  /* The same for upper bounds that are sums over fields. */
    AKIN_SCREEN_FLOAT64, /* Bounds each group's best hit by a product of the rows themselves. */
    AKIN_FIND_FLOOR,     /* Finds the top-k threshold, by scoring promising rows. */
    AKIN_RESCORE,        /* Scores all rows that may reach it, and sorts the best k. */
    AKIN_EXPLAIN_HITS,   /* Gives each field's own score. */

    AKIN_CLEAR_INDEX,
    AKIN_INDEX_IDS,
    AKIN_RESOLVE_IDS,
    AKIN_SCORE_PAIRS,

    AKIN_TAKE_QUERIES,  /* Validates and measures queries, and splits them into halves. */
    AKIN_SPLIT_ROWS,    /* Measures stored rows, and splits them likewise. */
    AKIN_MULTIPLY,      /* The product of halves. */
    AKIN_FINISH_MATRIX, /* Turns products into scores, and computes those that they cannot give. */

    AKIN_ALIGN_WEIGHTS, /* Brings the weights of each part's tiles to one exponent. */
    AKIN_ATTEND,        /* Each part's weights and their sum of rows, without tensor cores. */
    AKIN_MERGE_PARTS,   /* Adds the parts to the running sums. */
    AKIN_CONCLUDE,      /* Divides those by the total weight, and validates the result. */
    AKIN_KERNEL_COUNT,
} akin_kernel;

enum { AKIN_COPY_ALIGNMENT = 16 }; /* Of both addresses. */

typedef struct {
    void *to;
    const void *from;
    uint32_t bytes;
} akin_copy_args;

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    akin_type input_type;
    const void *input;      /* [count][dim], or NULL if all rows lack the field. */
    const uint8_t *present; /* [count], or NULL if all have it. */
    uint32_t *validations;  /* [count] */
} akin_store_args;

AKIN_INLINE bool akin_has_input(const akin_store_args *args, uint32_t index) {
    return args->input && (!args->present || args->present[index]);
}

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    uint32_t bytes; /* Of a row, without its padding. */
    uint32_t pitch; /* Of both outputs. */
    uint8_t *output;
    uint8_t *present; /* Optional. */
} akin_fetch_args;

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    const float *centre;      /* [code_pitch] */
    const uint32_t *ordinals; /* [count], or NULL to keep the rows' ordinals and ids. */
    const int64_t *ids;       /* [count] */
} akin_encode_args;

typedef struct {
    akin_layout layout;
    const akin_place *sample; /* [count] */
    uint32_t count;
    float *centre;
} akin_average_args;

typedef union {
    akin_copy_args copy;
    akin_store_args store;
    akin_fetch_args fetch;
    akin_average_args average;
    akin_encode_args encode;
    akin_search_args search;
    akin_explain_args explain;
    akin_resolve_args resolve;
    akin_pairs_args pairs;
    akin_take_args take;
    akin_split_args split;
    akin_product_args product;
    akin_matrix_args matrix;
    akin_hopfield_args hopfield;
} akin_kernel_args;
