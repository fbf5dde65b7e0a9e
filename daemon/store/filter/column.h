/* A column is the values that one path names in one page, side by side. A filter leaves one behind
 * as it reads the rows, and the page keeps the few that were last used. */
#pragma once

#include "daemon/store/state/page.h"

enum { AKIN_COLUMN_CELLS = 16 * AKIN_PAGE_RANKS }; /* Longer ones are not kept. */

/* A row may have no cell, or several. A list has one for itself, then one for each element. */
typedef struct {
    akin_datum value;
    uint16_t row;
} akin_cell;

/* NULL if the page has none. The cells are valid until it is given another column. */
const akin_cell *akin_column_find(akin_page *page, const akin_datum *path, size_t *count);
/* Keeps a copy, if all columns together stay within a quarter of the budget's limit. */
void akin_column_keep(akin_page *page, const akin_datum *path, const akin_cell *cells, size_t count,
                      akin_budget *budget);
