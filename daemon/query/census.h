/* A census finds the paths that a view's rows have, and counts the rows with each type of value at
 * each. It follows objects, also inside lists, as a filter's path does. */
#pragma once

#include "daemon/store/state/view.h"

enum { AKIN_CENSUS_PATHS = 1024, AKIN_CENSUS_PATH_BYTES = 128, AKIN_DATUM_KINDS = AKIN_MAP + 1 };

typedef struct {
    char path[AKIN_CENSUS_PATH_BYTES + 1];
    uint32_t rows;
    /* The rows that have a value of each kind there; and then those with such an element in a list
     * there. A string that is a time counts as AKIN_INSTANT. */
    uint32_t rows_with[2 * AKIN_DATUM_KINDS];
    uint32_t last_row, counted; /* A bit for each of `rows_with` that the last row is in. */
} akin_census_entry;

/* Zero it, and set `view`. */
typedef struct {
    const akin_view *view;
    bool done;         /* The entries are then sorted by path. */
    bool has_left_out; /* Some paths were too long, or too many. */
    size_t count;
    akin_census_entry entries[AKIN_CENSUS_PATHS];

    size_t page;
    uint32_t row, rows_read;
    uint16_t table[4 * AKIN_CENSUS_PATHS]; /* A hash table of entries' numbers, from 1. */
} akin_census;

/* Reads rows for a few milliseconds. Any thread may call it. */
void akin_census_step(akin_census *census);
