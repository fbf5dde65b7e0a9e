#include "daemon/store/filter/column.h"

#include "protocol/common.h"

#include <stdlib.h>

enum { MAX_COLUMNS_PER_PAGE = 8 };
#define MAX_CACHED_PATH AKIN_KIB /* A longer path would cost each page too much. */

typedef struct {
    akin_column base;
    akin_page *page;
    akin_datum path; /* The path's text is stored after the cells. */
    akin_cells contents;
    akin_cell cells[];
} column;

const akin_cells *akin_column_find(akin_page *page, const akin_datum *path) {
    for (akin_column **link = &page->columns; *link; link = &(*link)->next) {
        column *found = AKIN_CONTAINER(*link, column, base);
        if (akin_datum_compare(&found->path, path) != 0)
            continue;
        *link = found->base.next;
        found->base.next = page->columns;
        page->columns = &found->base;
        return &found->contents;
    }
    return NULL;
}

static void evict(akin_cache *cache, akin_cached *item) {
    column *self = AKIN_CONTAINER(item, column, base.cached);
    akin_column **link = &self->page->columns;
    while (*link != &self->base)
        link = &(*link)->next;
    *link = self->base.next;
    akin_cache_remove(cache, item);
    free(self);
}

void akin_column_cache(akin_page *page, const akin_datum *path, const akin_cells *cells,
                       akin_budget *budget) {
    if (path->size > MAX_CACHED_PATH)
        return;
    size_t count = cells->count;
    size_t bytes = sizeof(column) + count * sizeof(akin_cell) + path->size,
           most = akin_budget_for_columns(budget);
    size_t others = budget->columns.bytes + bytes > most ? 0 : MAX_COLUMNS_PER_PAGE - 1;
    akin_column **link = &page->columns;
    for (; *link && others; others--)
        link = &(*link)->next;
    akin_columns_free(link, budget);

    column *self = budget->columns.bytes + bytes > most ? NULL : malloc(bytes);
    if (!self)
        return;
    *self = (column){{page->columns, {.bytes = bytes, .evict = evict}}, page, *path, *cells};
    self->contents.cells = memcpy(self->cells, cells->cells, count * sizeof(akin_cell));
    self->path.bytes = memcpy(self->cells + count, path->bytes, path->size);
    akin_cache_add(&budget->columns, &self->base.cached);
    page->columns = &self->base;
}
