/* The values that a path names in a row, by MongoDB's rules. A path is a key, or keys joined by
 * dots, which lead into maps, into each map of a list, and into lists by position. It also names
 * keys that have dots in them. The path "id" names the row's id.
 *
 * A number in a path may be a position and also a key of the maps in that list, so one value can be
 * reached in very many ways. Trying each in turn would take exponential time. A walk reads the row
 * once instead, and keeps for each open list or map the few places in the path that lead there. */
#pragma once

#include "daemon/store/data/row.h"

typedef struct {
    uint32_t offset;   /* Where the unmatched rest of the path begins. */
    uint32_t position; /* In a list, the position that the path names next, or UINT32_MAX. */
} akin_path_place;

typedef struct {
    bool is_map;
    bool has_no_keys; /* It is a list that is read as a map, with its positions for keys. */
    bool is_named;    /* Set for a list at which the path ends. Its elements count as values too. */
    uint32_t next, size;
    uint32_t place_count;
    uint32_t unmatched; /* In a map: a bit for each place that no key has continued yet. */
    /* Each map inside a list adds at most one place, the one that skips the list's position. */
    akin_path_place places[AKIN_MAX_DEPTH / 2 + 1];
} akin_walk_level;

typedef struct {
    akin_datum path;
    akin_datum id; /* The row's id while it is still to be returned, and otherwise null. */
    const uint8_t *at;
    size_t to_skip;
    bool has_value, has_dead_end, has_dotted_key;
    bool is_element; /* The path names the last value only as an element of a list. */
    size_t depth;
    akin_walk_level levels[AKIN_MAX_DEPTH + 1];
} akin_walk;

typedef enum { AKIN_WALK_VALUE, AKIN_WALK_PAUSED, AKIN_WALK_ENDED } akin_walk_outcome;

static inline bool akin_path_is_id(const akin_datum *path) {
    return path->size == 2 && akin_datum_is(path, "id");
}

/* Returns the form in which a value at a path is compared: a time becomes an instant. An id stays
 * as it is, since two ids that spell the same instant name different rows. */
static inline akin_datum akin_comparable_at(const akin_datum *path, const akin_datum *value) {
    return value->kind != AKIN_TEXT || akin_path_is_id(path) ? *value : akin_as_instant(value);
}

/* These start a walk at a row, or at any list or map. The walk borrows their bytes and the
 * path's. */
void akin_walk_row(akin_walk *walk, const akin_row *row, const akin_datum *path);
void akin_walk_begin(akin_walk *walk, const akin_datum *from, const akin_datum *path);
/* Starts at a list or map as $elemMatch does, which reads a list as a map of its positions. */
void akin_walk_element(akin_walk *walk, const akin_datum *from, const akin_datum *path);

/* Finds the next value, in the row's order. A list that a key leads to is followed by its
 * elements. */
akin_walk_outcome akin_walk_next(akin_walk *walk, akin_quota *quota, akin_datum *out);

/* Returns whether the value that was just found is such a list. */
static inline bool akin_walk_gives_elements_next(const akin_walk *walk) {
    const akin_walk_level *level = walk->depth ? &walk->levels[walk->depth - 1] : NULL;
    return level && level->is_named && level->next == 0;
}

/* Returns whether a finished walk found the path missing, which a filter treats as null. A path is
 * missing if a map on the way lacks the next key or has no list or map under it, even if other maps
 * give values. So "a.b" is missing in {"a": [{"b": 1}, {}]}, and not in {"a": [1]}. Neither is it
 * missing in {"a": 1, "a.b": 2}, where a key with a dot gives the value. */
static inline bool akin_walk_is_missing(const akin_walk *walk) {
    return walk->has_dead_end && !(walk->has_dotted_key && walk->has_value);
}

/* Parses a path's first part as a list position, or returns UINT32_MAX. A number of over nine
 * digits is not a position, since no list is that long. */
uint32_t akin_path_position(const uint8_t *path, size_t size, size_t *digits);
