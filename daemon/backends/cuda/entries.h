/* The entry points of the built-in modules, and what each needs of a card. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/plan.h"
#include "kernels/cuda/shapes.h"

typedef enum {
    AKIN_ENTRY_COPY_BYTES,
    AKIN_ENTRY_STORE_ROWS,
    AKIN_ENTRY_FETCH_ROWS,
    AKIN_ENTRY_AVERAGE_ROWS,
    AKIN_ENTRY_ENCODE_ROWS,
    AKIN_ENTRY_ENCODE_QUERIES,
    AKIN_ENTRY_WEIGH_FIELDS,
    AKIN_ENTRY_SCREEN_HOPPER,
    AKIN_ENTRY_SCREEN_PORTABLE_16,
    AKIN_ENTRY_SCREEN_PORTABLE_64,
    AKIN_ENTRY_SCREEN_PORTABLE_128,
    AKIN_ENTRY_SCREEN_FIELDS,
    AKIN_ENTRY_SCREEN_FLOAT64,
    AKIN_ENTRY_FIND_FLOOR,
    AKIN_ENTRY_FIND_FLOOR_OF_FIELDS,
    AKIN_ENTRY_RESCORE,
    AKIN_ENTRY_RESCORE_OF_FIELDS,
    AKIN_ENTRY_EXPLAIN_HITS,
    AKIN_ENTRY_CLEAR_INDEX,
    AKIN_ENTRY_INDEX_IDS,
    AKIN_ENTRY_RESOLVE_IDS,
    AKIN_ENTRY_SCORE_PAIRS,
    AKIN_ENTRY_TAKE_QUERIES,
    AKIN_ENTRY_SPLIT_ROWS,
    AKIN_ENTRY_FINISH_MATRIX,
    AKIN_ENTRY_MULTIPLY_HOPPER,
    AKIN_ENTRY_MULTIPLY_PORTABLE,
    AKIN_ENTRY_ALIGN_WEIGHTS,
    AKIN_ENTRY_ATTEND,
    AKIN_ENTRY_ATTEND_IN_FLOAT32,
    AKIN_ENTRY_MERGE_PARTS,
    AKIN_ENTRY_CONCLUDE,
    AKIN_ENTRY_COUNT,
} akin_entry;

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
