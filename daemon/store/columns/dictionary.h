/* Numbers the values of a column that have no key of their own, which are mostly texts. It only
 * grows, so an entry means the same in every state of the column. */
#pragma once

#include "daemon/store/columns/array.h"
#include "daemon/store/columns/key.h"

typedef struct {
    uint64_t seed; /* Set it before the first entry is added. */
    size_t count;
    unsigned kinds;            /* Bit k is set if an entry has the kind k. */
    akin_column_array entries; /* Of akin_datum. A text's `integer` is its place in `texts`. */
    akin_column_array texts;
    struct akin_dictionary_place *places; /* A hash table. */
    size_t place_count;
} akin_dictionary;

/* Any thread may call this, even while another adds entries. */
uint32_t akin_dictionary_hash(const akin_dictionary *dictionary, const akin_datum *value);
/* Starts to load what a lookup of that hash reads first. */
void akin_dictionary_prefetch(const akin_dictionary *dictionary, uint32_t hash);
/* These return the value's key, or AKIN_UNUSED_KEY if it has none or there is no room for it. */
uint64_t akin_dictionary_find(const akin_dictionary *dictionary, const akin_datum *value,
                              uint32_t hash);
uint64_t akin_dictionary_add(akin_dictionary *dictionary, const akin_datum *value, uint32_t hash,
                             akin_column_memory *memory);
/* The value is valid until the next entry is added. */
akin_datum akin_dictionary_value(const akin_dictionary *dictionary, uint64_t key);

/* Returns whether two values would share an entry. */
bool akin_dictionary_are_equal(const akin_datum *a, const akin_datum *b);

bool akin_dictionary_leave_headroom(akin_dictionary *dictionary, akin_column_memory *memory);
/* Does not change the count of memory. */
void akin_dictionary_destroy(akin_dictionary *dictionary);
