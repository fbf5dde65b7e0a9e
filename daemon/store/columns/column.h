/* columns/ keeps the values at one path of a collection's rows in a form that filters test quickly.
 *
 * A column has a key (key.h) for each slot, in blocks that are copied on write. Each view has its
 * own state of the column, and shares the blocks that are the same. All states share what only ever
 * grows: the dictionary (dictionary.h), the keys of rows that have several, and the postings
 * (postings.h). The key of a dead slot means nothing.
 *
 * A column is a cache. Whenever it cannot follow a write, for want of memory or time, the draft
 * simply goes on without it, and the next filter builds it anew. That also clears out what deleted
 * rows have left in it.
 *
 * Several threads fill a new column. From then on it belongs to the event loop.
 *
 * Columns in the order of ordinals could share the views' pages, but a mask is in the order of
 * slots, and the back ends must be able to make one from a column as it lies. */
#pragma once

#include "daemon/engine/memory/deferred_filter.h"
#include "daemon/store/columns/dictionary.h"
#include "daemon/store/columns/postings.h"
#include "daemon/store/data/row.h"
#include "daemon/util/workers.h"

#include <pthread.h>

enum {
    AKIN_FEW_LISTS = 256,
    AKIN_COLUMN_ROW_QUOTA = 1 << 18, /* The most that the loop spends on one row's columns. */
};

typedef struct {
    akin_datum path;
    size_t states;
    size_t built_rows;
    akin_column_memory memory;
    akin_dictionary dictionary;
    akin_column_array lists; /* For each row with several keys, their number and then the keys. */
    /* A column of single values has none until a filter asks for equality, since they take as much
     * memory as the keys. */
    akin_postings postings;

    /* These tell what any state has ever had. */
    size_t longest_list;
    bool has_compounds;  /* Lists or maps. */
    bool has_many_lists; /* Over AKIN_FEW_LISTS. The postings then lack AKIN_SEVERAL_KEY. */

    /* These are for the views, which evict columns. */
    struct akin_page_pool *pool;
    akin_cached cached;
    bool is_cached;
    uint64_t last_used;

    akin_workers *workers; /* They free a large column. */
    akin_task freeing;
    uint8_t path_bytes[];
} akin_column;

typedef struct {
    akin_key_column keys;
    akin_column *column;
    size_t references;
    /* Counts of the values in the view's rows, and of its rows that have several keys. */
    size_t values, numbers, instants, texts, lists;
} akin_column_state;

/* Makes a column in which the path is missing for every slot. It may take up to `most` bytes until
 * it is finished. Returns NULL if there is no memory. */
akin_column_state *akin_column_new(const akin_datum *path, size_t slots, uint64_t seed,
                                   akin_budget *budget, size_t most, akin_workers *workers);

/* What the threads that fill a new column share. */
typedef struct {
    akin_column_state *state;
    size_t parts;  /* How many times akin_column_fill will be called. */
    void **spares; /* Memory for each block that has no key yet. Any of these may be NULL. */
    pthread_rwlock_t dictionary_lock, lists_lock;
    pthread_mutex_t counts_lock;
} akin_column_filling;

/* One thread begins and ends, and in between several fill the column with all rows. Then one gives
 * it any postings (inversion.h), and finishes it. These return false if there is no room. A filling
 * that has begun must be ended. */
bool akin_column_begin_filling(akin_column_filling *filling, akin_column_state *state,
                               size_t parts);
bool akin_column_fill(akin_column_filling *filling, const akin_row *rows, size_t count);
void akin_column_end_filling(akin_column_filling *filling);
bool akin_column_finish(akin_column_state *state, size_t rows);

/* Replaces the row `old` with `row`; either may be NULL. A shared state is first replaced with a
 * copy, which covers so many slots. If this returns false, the caller must release the state. */
bool akin_column_change(akin_column_state **state, size_t slots, const akin_row *old,
                        const akin_row *row, akin_quota *quota);

static inline akin_column_state *akin_column_hold(akin_column_state *state) {
    state->references++;
    return state;
}

/* Accepts NULL. */
void akin_column_release(akin_column_state *state);

typedef struct {
    const uint64_t *keys;
    size_t count;
} akin_slot_keys;

/* The slot must be live. The keys are valid until any state of the column changes. */
static inline akin_slot_keys akin_column_keys(const akin_column_state *state, uint32_t slot) {
    const uint64_t *key = &state->keys.blocks[slot / AKIN_BLOCK_KEYS][akin_key_index(slot)];
    if (!akin_is_list_key(*key))
        return (akin_slot_keys){key, 1};
    const uint64_t *list = (uint64_t *)state->column->lists.items + (*key - AKIN_FIRST_LIST_KEY);
    return (akin_slot_keys){list + 1, *list};
}

/* Returns whether a row is among the postings of AKIN_SEVERAL_KEY. */
static inline bool akin_posts_several_key(const akin_column *column, akin_slot_keys row) {
    return row.count > 1 && !column->has_many_lists;
}
