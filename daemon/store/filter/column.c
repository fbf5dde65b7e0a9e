#include "daemon/store/filter/column.h"

#include "protocol/common.h"

#include <stdlib.h>

enum { COLUMNS_KEPT = 8 };

typedef struct {
    akin_column base;
    akin_datum path; /* Its text follows the cells. */
    size_t count;
    akin_cell cells[];
} column;

const akin_cell *akin_column_find(akin_page *page, const akin_datum *path, size_t *count) {
    for (akin_column **link = &page->columns; *link; link = &(*link)->next) {
        column *found = AKIN_CONTAINER(*link, column, base);
        if (akin_datum_compare(&found->path, path) != 0)
            continue;
        *link = found->base.next;
        found->base.next = page->columns;
        page->columns = &found->base;
        *count = found->count;
        return found->cells;
    }
    return NULL;
}

void akin_column_keep(akin_page *page, const akin_datum *path, const akin_cell *cells, size_t count,
                      akin_budget *budget) {
    size_t bytes = sizeof(column) + count * sizeof *cells + path->size, most = budget->limit / 4;
    size_t others = budget->columns + bytes > most ? 0 : COLUMNS_KEPT - 1;
    akin_column **link = &page->columns;
    for (; *link && others; others--)
        link = &(*link)->next;
    akin_columns_free(link, budget);

    column *self = budget->columns + bytes > most ? NULL : malloc(bytes);
    if (!self)
        return;
    *self = (column){{page->columns, bytes}, *path, count};
    memcpy(self->cells, cells, count * sizeof *cells);
    self->path.bytes = memcpy(self->cells + count, path->bytes, path->size);
    budget->columns += bytes;
    page->columns = &self->base;
}
