/* The kernels that every back end has, and their arguments. Pointers are into the back end's
 * memory. The engine sizes and places every array; a kernel allocates nothing. */
#pragma once

#include "kernels/common/layout.h"
#include "kernels/common/values.h"

typedef enum {
    AKIN_STORE_ROWS,     /* Converts and judges new rows, and sums their squares. */
    AKIN_FETCH_ROWS,     /* Gathers stored rows. */
    AKIN_AVERAGE_ROWS,   /* Makes a centre from a sample of rows. */
    AKIN_ENCODE_ROWS,    /* Makes rows' codes and terms around a centre. */
    AKIN_ENCODE_QUERIES, /* Judges queries, encodes them for one side and resets their states. */
    AKIN_SCREEN,         /* Keeps the two highest keys of each query in each group of one side. */
    AKIN_FIND_FLOOR,     /* Re-scores k promising rows, if there are k groups to take them from. */
    AKIN_RESCORE, /* Re-scores every row whose key reaches the floor, and sorts the best k. */
    AKIN_KERNEL_COUNT,
} akin_kernel;

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    akin_type input_type;
    const void *input;  /* [count][dim] */
    uint32_t *verdicts; /* [count] */
} akin_store_args;

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    uint32_t bytes;  /* Of a row, without its padding. */
    uint8_t *output; /* [count][bytes] */
} akin_fetch_args;

typedef struct {
    akin_layout layout;
    const akin_place *places; /* [count] */
    uint32_t count;
    const float *centre;   /* [code_pitch] */
    const uint32_t *ranks; /* [count], or NULL to keep those that the rows have. */
} akin_encode_args;

typedef struct {
    akin_layout layout;
    const akin_place *sample; /* [count] */
    uint32_t count;
    float *centre;
} akin_average_args;

/* The two highest keys of a group's live rows, with AKIN_NO_KEY for rows that it lacks. Only `best`
 * has a position, and only if its ceiling is above that of `second`. */
typedef struct __attribute__((aligned(8))) {
    float best, second;
} akin_group_keys;

/* The tiles whose codes share a centre. A table has two sides while it moves to a new centre. */
typedef struct {
    uint32_t first_tile, end_tile;
    const float *centre;
    int8_t *codes;           /* [queries][code_pitch], in the back end's order */
    akin_query_terms *terms; /* [queries] */
} akin_side;

typedef struct {
    double square;  /* q.q */
    akin_hit floor; /* No better than the k-th best hit; 0 for no floor. */
    uint32_t verdict;
    uint32_t hits;
    uint32_t rescored;
    uint32_t merged, parts_done;
    uint32_t
        gave_up; /* Not 0 if it needed more re-scoring than the pass allows, and has no hits. */
} akin_query_state;

/* A part re-scores at most this many rows between two looks at whether its list is full. */
enum { AKIN_RESCORE_BATCH = 1024 };

typedef struct {
    akin_layout layout;
    char *const *segments;
    const uint64_t *masks;   /* [][tiles * 4]: bit i of word g stands for slot 64 g + i. */
    const uint32_t *mask_of; /* [queries], or NULL if all have the first mask. */
    uint32_t tiles;
    uint32_t side; /* The one to encode for, or to screen. */
    akin_side sides[2];

    uint32_t queries, k;     /* The greatest k, where they differ: */
    const uint32_t *hits_at; /* [queries + 1], where each query's hits begin; else NULL. */
    akin_type input_type;
    const void *input;     /* [queries][dim] */
    double *exact;         /* [queries][code_pitch]: rounded to f32, then widened. */
    akin_group_keys *keys; /* [queries][tiles * 4], or NULL to re-score all without a screen. */

    /* The floor comes from the k best of `buckets` maxima, bucket b taking the groups b,
     * b + buckets, ... Then part p of a query re-scores the tiles p, p + parts, ... into a list of
     * `part_capacity`, which it cuts back to k when a batch might not fit. Finally the parts merge
     * their best. A query's buckets, and later its lists and their merge, share its `work`. */
    uint32_t buckets, parts, part_capacity;
    uint32_t part_allowance; /* A part that would re-score more rows than this gives up. */
    size_t work_pitch;
    uint64_t *work; /* [queries][work_pitch] */

    akin_query_state *states; /* [queries] */
    akin_hit *hits;           /* [queries][its k] */
} akin_search_args;

AKIN_INLINE uint32_t akin_k_of(const akin_search_args *args, uint32_t query) {
    return args->hits_at ? args->hits_at[query + 1] - args->hits_at[query] : args->k;
}

AKIN_INLINE akin_hit *akin_hits_of(const akin_search_args *args, uint32_t query) {
    return args->hits + (args->hits_at ? args->hits_at[query] : (size_t)query * args->k);
}

AKIN_INLINE uint32_t akin_side_of(const akin_search_args *args, uint32_t group) {
    return group >= args->sides[0].end_tile * AKIN_TILE_GROUPS;
}

AKIN_INLINE const uint64_t *akin_mask_of(const akin_search_args *args, uint32_t query) {
    size_t nth = args->mask_of ? args->mask_of[query] : 0;
    return args->masks + nth * args->tiles * AKIN_TILE_GROUPS;
}

/* What stands in for a screen: keys that no floor excludes, for the rows of a mask's word. */
AKIN_INLINE akin_group_keys akin_unscreened_keys(uint64_t word) {
    akin_group_keys keys = {AKIN_NO_KEY, AKIN_NO_KEY};
    if (word)
        keys.best = akin_key_at(AKIN_GREATEST_KEY, akin_lowest_bit(word));
    if (word & (word - 1))
        keys.second = AKIN_GREATEST_KEY;
    return keys;
}

typedef union {
    akin_store_args store;
    akin_fetch_args fetch;
    akin_average_args average;
    akin_encode_args encode;
    akin_search_args search;
} akin_kernel_args;
