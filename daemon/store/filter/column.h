/* A column is the values that one path names in one page, side by side. A filter leaves one behind
 * as it reads the rows, and the page keeps the few that were last used. */
#pragma once

#include "daemon/store/state/page.h"

enum { AKIN_COLUMN_CELLS = 16 * AKIN_PAGE_ORDINALS }; /* Longer ones are not kept. */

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
} akin_cell;

typedef struct {
    const akin_cell *cells;
    size_t count;
    akin_page_bits missing; /* The rows in which the path is missing, as path.h has it. */
} akin_cells;

/* NULL if the page has none. They are valid until the caller's step ends. */
const akin_cells *akin_column_find(akin_page *page, const akin_datum *path);
/* Keeps a copy, if the budget has room for it. */
void akin_column_keep(akin_page *page, const akin_datum *path, const akin_cells *cells,
                      akin_budget *budget);
