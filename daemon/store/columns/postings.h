/* Postings find the slots that have a key. They are sorted once into buckets by the key's hash, and
 * what is written later is chained to those. Nothing is ever taken out, so one set of postings
 * serves every state of a column, and a failed write needs no undoing. In return a slot that they
 * give may come twice, may be dead, and unless it is certain must be confirmed by its keys.
 *
 * The sorted slots of a common key may also be kept as a bitmap, which is far quicker to read. */
#pragma once

#include "daemon/store/columns/array.h"
#include "daemon/store/columns/key.h"

typedef struct {
    uint64_t key; /* That of all its sorted slots: 0 if it has none, AKIN_UNUSED_KEY if several. */
    uint32_t first, count;
    uint32_t newest, later_count; /* Of the chain. `newest` counts from 1. */
} akin_posting_bucket;

typedef struct {
    uint32_t slot, next;
} akin_later_posting;

enum { AKIN_MOST_BITMAPS = 64 };

typedef struct {
    akin_posting_bucket *buckets; /* NULL if the postings have not been made. */
    size_t group_count;
    uint32_t *slots;
    size_t count, slot_end;
    uint64_t *changed; /* A bit for each slot below slot_end that has had other keys since. */
    bool has_changes;  /* Whether any of those may be set. */
    akin_column_array later;
    size_t bitmap_count;
    uint64_t *bitmaps; /* Each has a bit for each slot below slot_end. */
    uint64_t bitmap_keys[AKIN_MOST_BITMAPS];
} akin_postings;

/* To make postings, begin, count every key, lay them out, reserve room for the same keys and write
 * their slots there, and draw each bitmap. Several threads may count, reserve or draw at once. */
bool akin_postings_begin(akin_postings *postings, size_t keys, size_t slot_end,
                         akin_column_memory *memory);
void akin_postings_count(akin_postings *postings, uint64_t key, uint32_t count);
bool akin_postings_lay_out(akin_postings *postings, bool with_bitmaps, akin_column_memory *memory);
/* Returns an index into `slots`. */
uint32_t akin_postings_reserve(akin_postings *postings, uint64_t key, uint32_t count);
void akin_postings_draw_bitmap(const akin_postings *postings, size_t index);

enum { AKIN_BUCKETS_IN_A_GROUP = 4 };

static inline akin_posting_bucket *akin_postings_group(const akin_postings *postings,
                                                       uint64_t key) {
    const size_t group = (akin_hash_key(key) >> 32) * postings->group_count >> 32;
    return &postings->buckets[group * AKIN_BUCKETS_IN_A_GROUP];
}

/* The hash picks a group. Its first keys get a bucket each, and any others share the last one. */
static inline akin_posting_bucket *akin_postings_bucket(const akin_postings *postings,
                                                        uint64_t key) {
    akin_posting_bucket *bucket = akin_postings_group(postings, key);
    for (size_t i = 1; i < AKIN_BUCKETS_IN_A_GROUP && bucket->key != key && bucket->key; i++)
        bucket++;
    return bucket;
}

/* When a slot's keys change later, call the first, and then the second for each new key. */
void akin_postings_note_change(akin_postings *postings, uint32_t slot);
bool akin_postings_add(akin_postings *postings, uint64_t key, uint32_t slot,
                       akin_column_memory *memory);
/* Returns whether so much has been added that it would pay to sort the postings again. */
bool akin_postings_are_stale(const akin_postings *postings);
/* Does not change the count of memory. */
void akin_postings_destroy(akin_postings *postings);

/* An iterator over the slots that may have one key. Additions leave it valid. */
typedef struct {
    const akin_postings *postings;
    const uint32_t *at, *end;
    uint32_t later;
    bool is_pure;
    size_t count;           /* Of all the slots that it gives. */
    const uint64_t *bitmap; /* NULL, or the slots from `at` to `end` as they were at first. */
} akin_posting_list;

akin_posting_list akin_postings_find(const akin_postings *postings, uint64_t key);

/* Returns false at the end. */
static inline bool akin_posting_next(akin_posting_list *list, uint32_t *slot, bool *is_certain) {
    if (list->at != list->end) {
        *slot = *list->at++;
        *is_certain = list->is_pure && !(list->postings->changed[*slot / 64] >> *slot % 64 & 1);
        return true;
    }
    if (!list->later)
        return false;
    const akin_later_posting *later = list->postings->later.items;
    *slot = later[list->later - 1].slot;
    *is_certain = false;
    list->later = later[list->later - 1].next;
    return true;
}
