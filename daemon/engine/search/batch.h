/* A batch is the queries of one pass, from any number of jobs. Each entry is one query, with its
 * own k, mask and range. */
#pragma once

#include "daemon/engine/memory/key_cache.h"
#include "daemon/engine/search/encoding.h"
#include "daemon/engine/search/search_job.h"

enum { AKIN_PASS_COLUMNS = 2 * AKIN_PROGRAM_COLUMNS };

/* All that a pass's size depends on. */
typedef struct {
    size_t queries, hits, masks;
    size_t masked_rows;  /* The rows that the queries' masks show, added up. */
    size_t most_rows;    /* The most that one of those masks shows. */
    size_t longest_list; /* The most rows that one of the queries has listed in an earlier pass. */
    size_t least_k, k;
    size_t filters;          /* The deferred filters. Neighbouring queries may share one. */
    size_t columns;          /* The distinct states of columns that those test. */
    size_t filtered_queries; /* The queries that have a deferred filter. */
    size_t list_queries;     /* Those of them whose filter is a list of slots. */
    size_t most_slots;       /* The most slots that one filter lists or excludes. */
    size_t filter_bytes;     /* The size of all filters' slots, steps and lists of blocks. */
    const akin_mask *live;   /* The widest mask of live slots among the jobs. */
    unsigned fields;         /* Bit f: some query has a weight for field f. */
    bool has_ranges, wants_best_k;
    bool has_retries; /* Some query has given up in an earlier pass. */
    akin_strategy strategy;
    uint32_t first_slot;
} akin_batch_shape;

typedef struct {
    akin_search_job *job;
    size_t query;
} akin_batch_entry;

typedef struct {
    bool is_screened;     /* Whether the pass multiplies codes at all. */
    akin_tile_run sample; /* It has no tiles if the pass guesses no thresholds. */
    uint32_t sampled_generation;
    float *estimates;
    const uint64_t *masks; /* Room for the batch's masks, if it has several. */
} akin_pass_sizing;

typedef struct akin_batch {
    akin_batch_shape shape;
    size_t widest; /* The most queries that every entry accepts in its pass. */

    /* Set by the plan. */
    const akin_backend *backend;
    const akin_query_state *results; /* On the host, with the hits after them. */
    uint64_t prefetch_serial;
    akin_pass_sizing sizing;

    akin_mask *thinned_masks[AKIN_THINNED_MASKS]; /* The table's, held until the pass ends. */
    bool thins; /* The turn goes to thinning the first entry's mask, and answers no query. */
    akin_thinning_args thinning;
    const uint64_t *thinned_words; /* On the host. */

    size_t held_columns; /* How many of `cached_keys` are held. */
    bool only_uploads;   /* The turn goes to sending columns, and answers no query. */

    akin_batch_entry entries[AKIN_PASS_QUERIES];
    const akin_mask *masks[AKIN_PASS_QUERIES];
    uint32_t mask_of[AKIN_PASS_QUERIES], hits_at[AKIN_PASS_QUERIES + 1];
    uint32_t filter_of[AKIN_PASS_QUERIES], first_with_filter[AKIN_PASS_QUERIES];
    const akin_key_column *columns[AKIN_PASS_COLUMNS];
    akin_cached_keys *cached_keys[AKIN_PASS_COLUMNS];
    akin_range ranges[AKIN_PASS_QUERIES];
    akin_encoding encoding;
} akin_batch;

static inline akin_search_job *akin_batch_leader(const akin_batch *batch) {
    return batch->entries[0].job;
}

static inline const akin_deferred_filter *akin_filter_of_entry(akin_batch_entry entry) {
    return entry.job->filters ? entry.job->filters[entry.query] : NULL;
}

/* The mask that the segment table holds, which also says how far the pass reaches. */
static inline const akin_mask *akin_batch_main_mask(const akin_batch *batch) {
    return batch->shape.masks == 1 ? batch->masks[0] : batch->shape.live;
}

static inline size_t akin_results_bytes(const akin_batch_shape *shape) {
    return shape->queries * sizeof(akin_query_state) + shape->hits * sizeof(akin_hit);
}

static inline size_t akin_batch_end_tile(const akin_batch *batch) {
    akin_strategy strategy = batch->shape.strategy;
    size_t tiles = akin_batch_main_mask(batch)->tiles;
    return strategy.tiles ? akin_min(tiles, (size_t)strategy.first_tile + strategy.tiles) : tiles;
}

/* Returns the number of slots in the span that the pass covers. */
static inline size_t akin_pass_slots(const akin_batch *batch) {
    return (akin_batch_end_tile(batch) - batch->shape.strategy.first_tile) * AKIN_TILE_ROWS;
}

/* Adds a query to the batch, which must have room for the columns of any filter. To remove the
 * latest queries, restore the earlier shape. */
void akin_batch_add(akin_batch *batch, akin_search_job *job, size_t query, const akin_mask *mask,
                    const akin_attempt *attempt);

/* Returns the index of that state of a column, or shape.columns if the batch does not have it. */
size_t akin_batch_find_column(const akin_batch *batch, const akin_key_column *column);

/* Whether the queries lie one after another in one job's memory. */
bool akin_batch_is_one_run(const akin_batch *batch);
void akin_batch_copy_queries(const akin_batch *batch, char *to);
/* Copies the masks, each padded to the width of shape.live. */
void akin_batch_copy_masks(const akin_batch *batch, char *to);
