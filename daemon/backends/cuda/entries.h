/* The entry points of the built-in modules, and what each needs of a card. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/plan.h"
#include "kernels/cuda/shapes.h"

/* X(NAME, name, the kernel that it runs, its module, whether it begins with
 * await_earlier_kernels()) */
#define AKIN_ENTRIES(X)                                                                 \
    X(COPY_BYTES, copy_bytes, COPY_BYTES, VECTORS, true)                                \
    X(STORE_ROWS, store_rows, STORE_ROWS, VECTORS, false)                               \
    X(FETCH_ROWS, fetch_rows, FETCH_ROWS, VECTORS, false)                               \
    X(AVERAGE_ROWS, average_rows, AVERAGE_ROWS, VECTORS, false)                         \
    X(ENCODE_ROWS, encode_rows, ENCODE_ROWS, ENCODE, false)                             \
    X(ENCODE_ROWS_ON_AXES, encode_rows_on_axes, ENCODE_ROWS, ENCODE, false)             \
    X(ENCODE_QUERIES, encode_queries, ENCODE_QUERIES, ENCODE, true)                     \
    X(PROJECT_QUERIES, project_queries, PROJECT_QUERIES, ENCODE, true)                  \
    X(PROJECT_QUERIES_FEW, project_queries_few, PROJECT_QUERIES, ENCODE, true)          \
    X(ENCODE_HEADS, encode_heads, ENCODE_HEADS, ENCODE, true)                           \
    X(WEIGH_FIELDS, weigh_fields, WEIGH_FIELDS, ENCODE, false)                          \
    X(SCREEN_HOPPER, screen_hopper, SCREEN, SCREEN_HOPPER, true)                        \
    X(SCREEN_PORTABLE_16, screen_portable_16, SCREEN, SCREEN_PORTABLE, true)            \
    X(SCREEN_PORTABLE_64, screen_portable_64, SCREEN, SCREEN_PORTABLE, true)            \
    X(SCREEN_PORTABLE_128, screen_portable_128, SCREEN, SCREEN_PORTABLE, true)          \
    X(SCREEN_FIELDS, screen_fields, SCREEN_FIELDS, SCREEN_PORTABLE, true)               \
    X(SCREEN_FLOAT64, screen_float64, SCREEN_FLOAT64, SCREEN_FLOAT64, false)            \
    X(GUESS_THRESHOLD, guess_threshold, GUESS_THRESHOLD, LISTING, true)                 \
    X(LIST_ROWS, list_rows, LIST_ROWS, LISTING, true)                                   \
    X(MAKE_MASKS, make_masks, MAKE_MASKS, FILTERING, true)                              \
    X(MARK_SLOTS, mark_slots, MARK_SLOTS, FILTERING, true)                              \
    X(LIST_SLOTS, list_slots, LIST_SLOTS, FILTERING, true)                              \
    X(PICK_ROWS, pick_rows, PICK_ROWS, FINISH, true)                                    \
    X(FIND_THRESHOLD, find_threshold, FIND_THRESHOLD, FINISH, true)                     \
    X(FIND_THRESHOLD_OF_FIELDS, find_threshold_of_fields, FIND_THRESHOLD, FINISH, true) \
    X(RESCORE, rescore, RESCORE, FINISH, true)                                          \
    X(RESCORE_OF_FIELDS, rescore_of_fields, RESCORE, FINISH, true)                      \
    X(WEED, weed, RESCORE, FINISH, true)                                                \
    X(WEED_OF_FIELDS, weed_of_fields, RESCORE, FINISH, true)                            \
    X(SORT_HITS, sort_hits, SORT_HITS, FINISH, true)                                    \
    X(THIN_MASK, thin_mask, THIN_MASK, THINNING, false)                                 \
    X(EXPLAIN_HITS, explain_hits, EXPLAIN_HITS, FINISH, false)                          \
    X(CLEAR_INDEX, clear_index, CLEAR_INDEX, PAIRS, false)                              \
    X(INDEX_IDS, index_ids, INDEX_IDS, PAIRS, false)                                    \
    X(RESOLVE_IDS, resolve_ids, RESOLVE_IDS, PAIRS, false)                              \
    X(SCORE_PAIRS, score_pairs, SCORE_PAIRS, PAIRS, false)                              \
    X(TAKE_QUERIES, take_queries, TAKE_QUERIES, DENSE, false)                           \
    X(SPLIT_ROWS, split_rows, SPLIT_ROWS, DENSE, false)                                 \
    X(FINISH_MATRIX, finish_matrix, FINISH_MATRIX, DENSE, false)                        \
    X(MULTIPLY_HOPPER, multiply_hopper, MULTIPLY, PRODUCT_HOPPER, false)                \
    X(MULTIPLY_PORTABLE, multiply_portable, MULTIPLY, PRODUCT_PORTABLE, false)          \
    X(ALIGN_WEIGHTS, align_weights, ALIGN_WEIGHTS, HOPFIELD, false)                     \
    X(ATTEND, attend, ATTEND, ATTEND, false)                                            \
    X(ATTEND_IN_FLOAT32, attend_in_float32, ATTEND, ATTEND, false)                      \
    X(MERGE_PARTS, merge_parts, MERGE_PARTS, HOPFIELD, false)                           \
    X(CONCLUDE, conclude, CONCLUDE, HOPFIELD, false)

#define AKIN_ENTRY_CONSTANT(NAME, ...) AKIN_ENTRY_##NAME,
typedef enum { AKIN_ENTRIES(AKIN_ENTRY_CONSTANT) AKIN_ENTRY_COUNT } akin_entry;

typedef struct {
    const akin_card *card;
    /* A pass with more queries takes the Hopper screen. SIZE_MAX if that screen is not used. */
    size_t portable_queries;
} akin_grid_rules;

typedef struct {
    akin_entry entry;
    size_t across, down, deep, threads, cluster;
    akin_hopper_shape hopper;
} akin_grid;

static inline bool akin_uses_hopper(const akin_grid_rules *rules) {
    return rules->portable_queries != SIZE_MAX;
}

/* Whether any grid can have that entry. */
bool akin_entry_is_used(const akin_grid_rules *rules, akin_entry entry);
size_t akin_entry_shared_bytes(const akin_card *card, akin_entry entry);
/* Returns the queries in one block of a portable screen, or 0 for any other entry. */
size_t akin_block_queries(akin_entry entry);
