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

bool akin_postings_lay_out(akin_postings *postings, akin_column_memory *memory) {
    if (postings->count > UINT32_MAX)
        return false;
    uint32_t first = 0;
    for (size_t i = 0; i < bucket_count(postings); i++) {
        postings->buckets[i].first = first;
        first += postings->buckets[i].count;
        postings->buckets[i].count = 0;
    }
    const size_t room = room_for(postings->count, postings->slot_end);
    const size_t later = akin_with_headroom(room) - room;
    postings->slots = akin_column_take(memory, (postings->count + 1) * sizeof(uint32_t));
    return postings->slots &&
           akin_column_resize(&postings->later, later * sizeof(akin_later_posting), memory);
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
    return (akin_posting_list){postings,           first,
                               first + count,      bucket->newest,
                               bucket->key == key, count + bucket->later_count};
}

void akin_postings_destroy(akin_postings *postings) {
    free(postings->buckets);
    free(postings->slots);
    free(postings->changed);
    free(postings->later.items);
}
