/* A key is 64 bits that stand for one value in a column. Equal values have the same key, and the
 * keys of numbers and of instants are in the order of their values. All kinds share the one range,
 * so a column needs no type, and its rows may mix kinds freely. */
#pragma once

#include "daemon/store/data/datum.h"

enum {
    AKIN_MISSING_KEY,  /* The path is missing, as path.h defines that. */
    AKIN_NO_VALUE_KEY, /* The path is not missing, but leads to no value. */
    AKIN_NULL_KEY,
    AKIN_FALSE_KEY,
    AKIN_TRUE_KEY,
    AKIN_COMPOUND_KEY, /* The path leads only to lists and maps. */
    AKIN_SEVERAL_KEY,  /* Only in postings, where it finds the rows that have several keys. */
    AKIN_UNUSED_KEY,
    AKIN_FIRST_ENTRY_KEY, /* From here on, keys number the entries of the column's dictionary. */
};

/* From here on, a key says where the column keeps the several keys of one row. */
#define AKIN_FIRST_LIST_KEY ((uint64_t)1 << 33)
#define AKIN_FIRST_INSTANT_KEY ((uint64_t)1 << 41)
#define AKIN_FIRST_NUMBER_KEY ((uint64_t)1 << 62)

static inline bool akin_is_list_key(uint64_t key) {
    return key >= AKIN_FIRST_LIST_KEY && key < AKIN_FIRST_INSTANT_KEY;
}

/* Returns whether a value, which is no list or map, has a key of its own. Texts have none, nor have
 * a few extreme numbers and instants; those need a dictionary. For such a number or instant, *out
 * is still set, to a key that divides the smaller values, up to it, from the greater ones. */
bool akin_key_of(const akin_datum *value, uint64_t *out);

/* Every bit of the result depends on every bit of the key. */
static inline uint64_t akin_hash_key(uint64_t key) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    key = (key ^ key >> 32) * odd;
    key = (key ^ key >> 32) * odd;
    return key ^ key >> 32;
}
