/* Threads count the keys of a block each, and after the postings have been laid out, place them.
 * Both times they first gather equal keys, so that they seldom meet at a common key's bucket. */
#include "daemon/store/columns/inversion.h"

#include "daemon/util/prefetch.h"
#include "protocol/common.h"

#include <string.h>

enum { BATCH = AKIN_BLOCK_KEYS, PLACES = 4 * BATCH };

/* Some postings, with their different keys. */
typedef struct {
    size_t count, key_count;
    uint16_t places[PLACES]; /* A hash table of indexes into `keys`, which count from 1. */
    struct {
        uint64_t key;
        uint32_t count;
        uint32_t next; /* Where its next slot goes. */
    } keys[BATCH];
    struct {
        uint32_t slot, key; /* The key is an index into `keys`. */
    } postings[BATCH];
} batch;

typedef struct {
    const akin_column_state *state;
    bool places; /* Otherwise it counts. */
} pass;

static void clear(batch *self) {
    memset(self, 0, offsetof(batch, keys));
}

static void flush(batch *self, const pass *job) {
    enum { AHEAD = 8 };
    akin_postings *postings = &job->state->column->postings;
    for (size_t i = 0; i < self->key_count; i++) {
        if (i + AHEAD < self->key_count)
            akin_prefetch_to_write(akin_postings_group(postings, self->keys[i + AHEAD].key),
                                   AKIN_BUCKETS_IN_A_GROUP * sizeof(akin_posting_bucket));
        if (job->places)
            self->keys[i].next =
                akin_postings_reserve(postings, self->keys[i].key, self->keys[i].count);
        else
            akin_postings_count(postings, self->keys[i].key, self->keys[i].count);
    }
    for (size_t i = 0; job->places && i < self->count; i++)
        postings->slots[self->keys[self->postings[i].key].next++] = self->postings[i].slot;
    clear(self);
}

static inline void post(batch *self, const pass *job, uint64_t key, uint32_t slot) {
    size_t i = akin_hash_key(key) % PLACES;
    while (self->places[i] && self->keys[self->places[i] - 1].key != key)
        i = (i + 1) % PLACES;
    if (!self->places[i]) {
        self->keys[self->key_count].key = key;
        self->keys[self->key_count].count = 0;
        self->places[i] = (uint16_t)++self->key_count;
    }
    const uint32_t index = self->places[i] - 1u;
    self->keys[index].count++;
    self->postings[self->count].slot = slot;
    self->postings[self->count].key = index;
    if (++self->count == BATCH)
        flush(self, job);
}

static void post_block(const void *context, size_t block) {
    const pass *job = context;
    batch own;
    clear(&own);
    akin_prefetch(job->state->keys.blocks[block], AKIN_BLOCK_KEYS * sizeof(uint64_t));
    for (uint32_t i = 0; i < AKIN_BLOCK_KEYS; i++) {
        const uint32_t slot = (uint32_t)block * AKIN_BLOCK_KEYS + i;
        const akin_slot_keys row = akin_column_keys(job->state, slot);
        for (const uint64_t *key = row.keys; key < row.keys + row.count; key++)
            if (*key)
                post(&own, job, *key, slot);
        if (akin_posts_several_key(job->state->column, row))
            post(&own, job, AKIN_SEVERAL_KEY, slot);
    }
    flush(&own, job);
}

static void draw_bitmap(const void *postings, size_t index) {
    akin_postings_draw_bitmap(postings, index);
}

bool akin_column_invert(const akin_column_state *state, akin_pool *pool) {
    enum { KEYS_FOR_AN_ENTRY = 32 }; /* This many give each text a group of buckets. */
    akin_column *column = state->column;
    akin_postings *postings = &column->postings;
    const size_t blocks = state->keys.block_count;
    const size_t keys = state->values - state->texts +
                        akin_min(state->texts, KEYS_FOR_AN_ENTRY * column->dictionary.count);
    if (state->values + blocks * AKIN_BLOCK_KEYS + AKIN_FEW_LISTS > UINT32_MAX ||
        !akin_postings_begin(postings, keys, blocks * AKIN_BLOCK_KEYS, &column->memory))
        return false;
    akin_pool_run(pool, blocks, post_block, &(pass){state, false});
    /* A program tests single values, so only lists need bitmaps. */
    if (!akin_postings_lay_out(postings, column->has_many_lists, &column->memory))
        return false;
    akin_pool_run(pool, blocks, post_block, &(pass){state, true});
    akin_pool_run(pool, postings->bitmap_count, draw_bitmap, postings);
    return true;
}
