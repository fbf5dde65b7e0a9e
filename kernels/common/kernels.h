/* The engine's kernels and their arguments, which every back end implements from the same code.
 *
 * This folder holds what decides an answer: how rows lie in memory (layout.h), how values are
 * validated and rounded (values.h), the order of a score's sum (score.h), and the upper bound that
 * lets an int8 screen be exact (bound.h, basis.h). search.h, list.h, thinning.h, pairs.h, dense.h
 * and hopfield.h have each family's arguments and the arithmetic of one element. kernels/cpu and
 * kernels/cuda add only the loops around that.
 *
 * Everything here is a plain struct or a pure inline function, and compiles for the host and for a
 * GPU. Pointers are into the back end's memory. The engine sizes and places every array, so a
 * kernel allocates nothing and calls nothing outside kernels/.
 *
 * Each back end could have had its own arithmetic, checked against a tolerance. Sharing the code is
 * what gives every back end the same bits. */
#pragma once

#include "kernels/common/filtering.h"
#include "kernels/common/hopfield.h"
#include "kernels/common/list.h"
#include "kernels/common/pairs.h"
#include "kernels/common/thinning.h"

/* kernels/tensor/stages.c says what each kernel does, takes and gives. */
#define AKIN_KERNELS(X)                 \
    X(COPY_BYTES, copy_bytes)           \
    X(STORE_ROWS, store_rows)           \
    X(FETCH_ROWS, fetch_rows)           \
    X(AVERAGE_ROWS, average_rows)       \
    X(ENCODE_ROWS, encode_rows)         \
    X(ENCODE_QUERIES, encode_queries)   \
    X(PROJECT_QUERIES, project_queries) \
    X(ENCODE_HEADS, encode_heads)       \
    X(WEIGH_FIELDS, weigh_fields)       \
    X(MAKE_MASKS, make_masks)           \
    X(MARK_SLOTS, mark_slots)           \
    X(SCREEN, screen)                   \
    X(SCREEN_FIELDS, screen_fields)     \
    X(SCREEN_FLOAT64, screen_float64)   \
    X(GUESS_THRESHOLD, guess_threshold) \
    X(LIST_ROWS, list_rows)             \
    X(LIST_SLOTS, list_slots)           \
    X(PICK_ROWS, pick_rows)             \
    X(FIND_THRESHOLD, find_threshold)   \
    X(RESCORE, rescore)                 \
    X(SORT_HITS, sort_hits)             \
    X(THIN_MASK, thin_mask)             \
    X(EXPLAIN_HITS, explain_hits)       \
    X(CLEAR_INDEX, clear_index)         \
    X(INDEX_IDS, index_ids)             \
    X(RESOLVE_IDS, resolve_ids)         \
    X(SCORE_PAIRS, score_pairs)         \
    X(TAKE_QUERIES, take_queries)       \
    X(SPLIT_ROWS, split_rows)           \
    X(MULTIPLY, multiply)               \
    X(FINISH_MATRIX, finish_matrix)     \
    X(ALIGN_WEIGHTS, align_weights)     \
    X(ATTEND, attend)                   \
    X(MERGE_PARTS, merge_parts)         \
    X(CONCLUDE, conclude)

#define AKIN_KERNEL_CONSTANT(NAME, name) AKIN_##NAME,
typedef enum { AKIN_KERNELS(AKIN_KERNEL_CONSTANT) AKIN_KERNEL_COUNT } akin_kernel;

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
    bool only_labels; /* The table has no room for codes and terms, and so no axes. */
    akin_basis basis;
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
    akin_thinning_args thinning;
    akin_explain_args explain;
    akin_resolve_args resolve;
    akin_pairs_args pairs;
    akin_take_args take;
    akin_split_args split;
    akin_product_args product;
    akin_matrix_args matrix;
    akin_hopfield_args hopfield;
} akin_kernel_args;
