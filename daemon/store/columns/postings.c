#include "daemon/store/columns/postings.h"

#include "protocol/common.h"

#include <stdlib.h>

enum { SLOTS_IN_A_GROUP = 8 * AKIN_BUCKETS_IN_A_GROUP };

static size_t bucket_count(const akin_postings *self) {
    return self->group_count * AKIN_BUCKETS_IN_A_GROUP;
}

/* A column that few rows have may yet come to have many, so the table's size counts too. */
static size_t room_for(size_t keys, size_t slot_end) {
    return akin_max(keys, slot_end / 4);
}

bool akin_postings_begin(akin_postings *postings, size_t keys, size_t slot_end,
                         akin_column_memory *memory) {
    postings->slot_end = slot_end;
    postings->group_count = room_for(keys, slot_end) / SLOTS_IN_A_GROUP + 1;
    postings->buckets =
        akin_column_take(memory, bucket_count(postings) * sizeof *postings->buckets);
    postings->changed = akin_column_take(memory, (slot_end / 64 + 1) * sizeof(uint64_t));
    return postings->buckets && postings->changed;
}

void akin_postings_count(akin_postings *postings, uint64_t key, uint32_t count) {
    akin_posting_bucket *bucket = akin_postings_group(postings, key);
    for (size_t i = 1;; i++, bucket++) {
        uint64_t found = __atomic_load_n(&bucket->key, __ATOMIC_RELAXED);
        if ((!found && __atomic_compare_exchange_n(&bucket->key, &found, key, false,
                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED)) ||
            found == key)
            break;
        if (i == AKIN_BUCKETS_IN_A_GROUP) {
            __atomic_store_n(&bucket->key, AKIN_UNUSED_KEY, __ATOMIC_RELAXED);
            break;
        }
    }
    __atomic_fetch_add(&bucket->count, count, __ATOMIC_RELAXED);
}

/* Such a bucket's bitmap takes at most twice the room of its slots. */
static bool is_common(const akin_postings *self, const akin_posting_bucket *bucket) {
    return bucket->count >= self->slot_end / 64 && bucket->key != AKIN_UNUSED_KEY;
}

/* A bucket's `first` starts at its end, and comes down as room is reserved. */
bool akin_postings_lay_out(akin_postings *postings, bool with_bitmaps, akin_column_memory *memory) {
    uint32_t count = 0;
    for (size_t i = 0; i < bucket_count(postings); i++) {
        akin_posting_bucket *bucket = &postings->buckets[i];
        bucket->first = count += bucket->count;
        if (with_bitmaps && is_common(postings, bucket) &&
            postings->bitmap_count < AKIN_MOST_BITMAPS)
            postings->bitmap_keys[postings->bitmap_count++] = bucket->key;
    }
    postings->count = count;
    const size_t room = room_for(postings->count, postings->slot_end);
    const size_t later = akin_with_headroom(room) - room;
    postings->slots = akin_column_take(memory, (postings->count + 1) * sizeof(uint32_t));
    postings->bitmaps =
        akin_column_take(memory, postings->bitmap_count * postings->slot_end / 8 + 1);
    return postings->slots && postings->bitmaps &&
           akin_column_resize(&postings->later, later * sizeof(akin_later_posting), memory);
}

uint32_t akin_postings_reserve(akin_postings *postings, uint64_t key, uint32_t count) {
    return __atomic_sub_fetch(&akin_postings_bucket(postings, key)->first, count, __ATOMIC_RELAXED);
}

static uint64_t *bitmap_at(const akin_postings *self, size_t index) {
    return self->bitmaps + index * (self->slot_end / 64);
}

void akin_postings_draw_bitmap(const akin_postings *postings, size_t index) {
    const akin_posting_list list = akin_postings_find(postings, postings->bitmap_keys[index]);
    uint64_t *words = bitmap_at(postings, index);
    for (const uint32_t *slot = list.at; slot < list.end; slot++)
        words[*slot / 64] |= (uint64_t)1 << *slot % 64;
}

static const uint64_t *find_bitmap(const akin_postings *self, uint64_t key) {
    for (size_t i = 0; i < self->bitmap_count; i++)
        if (self->bitmap_keys[i] == key)
            return bitmap_at(self, i);
    return NULL;
}

void akin_postings_note_change(akin_postings *postings, uint32_t slot) {
    if (slot >= postings->slot_end)
        return;
    postings->changed[slot / 64] |= (uint64_t)1 << slot % 64;
    postings->has_changes = true;
}

bool akin_postings_add(akin_postings *postings, uint64_t key, uint32_t slot,
                       akin_column_memory *memory) {
    akin_posting_bucket *bucket = akin_postings_bucket(postings, key);
    const akin_later_posting later = {slot, bucket->newest};
    if (!akin_column_append(&postings->later, &later, sizeof later, memory))
        return false;
    bucket->newest = (uint32_t)(postings->later.size / sizeof later);
    bucket->later_count++;
    return true;
}

/* This is half of the headroom, so that new postings are ready before these are full. */
bool akin_postings_are_stale(const akin_postings *postings) {
    return postings->later.size / sizeof(akin_later_posting) >
           room_for(postings->count, postings->slot_end) / 8 + 1024;
}

akin_posting_list akin_postings_find(const akin_postings *postings, uint64_t key) {
    const akin_posting_bucket *bucket = akin_postings_bucket(postings, key);
    const uint32_t *first = postings->slots + bucket->first;
    const size_t count = bucket->key == key || bucket->key == AKIN_UNUSED_KEY ? bucket->count : 0;
    return (akin_posting_list){postings,
                               first,
                               first + count,
                               bucket->newest,
                               bucket->key == key,
                               count + bucket->later_count,
                               is_common(postings, bucket) ? find_bitmap(postings, key) : NULL};
}

void akin_postings_destroy(akin_postings *postings) {
    free(postings->buckets);
    free(postings->slots);
    free(postings->changed);
    free(postings->bitmaps);
    free(postings->later.items);
}
