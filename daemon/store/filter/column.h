/* A column is the values that one path names in one page, side by side. It is made when a filter
 * first asks for it, and the page keeps the few that were last used. */
#pragma once

#include "daemon/store/state/page.h"

/* A row may have no cell, or several. A list has one for itself, then one for each element. */
typedef struct {
    akin_datum value;
    uint16_t row;
} akin_cell;

/* The cells are in the order of their rows, and valid until the page's next column is asked for. */
akin_status akin_column_of(akin_page *page, const akin_datum *path, akin_budget *budget,
                           const akin_cell **cells, size_t *count, akin_error *err);
/* After a page has been filtered: gives back its columns if memory is short. */
void akin_columns_trim(akin_page *page, akin_budget *budget);
