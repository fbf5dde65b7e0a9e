/* A column is an array of the values at one path in one page. A matcher builds it as it reads the
 * rows, and the page caches the few that were used last, so that later filters need not parse
 * msgpack. */
#pragma once

#include "daemon/store/state/page.h"

enum { AKIN_COLUMN_CELLS = 16 * AKIN_PAGE_ORDINALS }; /* Longer columns are not cached. */

/* A bit for each row of a page, by its index there. */
typedef struct {
    uint64_t words[AKIN_PAGE_ORDINALS / 64];
} akin_page_bits;

static inline bool akin_page_bit(const akin_page_bits *bits, uint32_t row) {
    return bits->words[row / 64] >> row % 64 & 1;
}

/* A row may have no cell, or several. A list has one for itself, then one for each element. */
typedef struct {
    akin_datum value;
    uint16_t row;
    bool is_id; /* The value is the row's id, and no attribute. */
} akin_cell;

typedef struct {
    const akin_cell *cells;
    size_t count;
    akin_page_bits missing; /* The rows in which the path is missing, as path.h defines that. */
} akin_cells;

/* Returns the page's cached column, or NULL. It is valid only until the caller's step ends. */
const akin_cells *akin_column_find(akin_page *page, const akin_datum *path);
/* Caches a copy of the cells, if the budget has room for it. */
void akin_column_cache(akin_page *page, const akin_datum *path, const akin_cells *cells,
                       akin_budget *budget);
