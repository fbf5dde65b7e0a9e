#include "daemon/store/filter/column.h"

#include "daemon/store/data/attributes.h"

enum { COLUMNS_KEPT = 8 };

typedef struct {
    akin_column base;
    akin_datum path; /* Its text follows the cells. */
    size_t count;
    akin_cell cells[];
} column;

/* With no cells, it only counts. */
typedef struct {
    akin_cell *cells;
    size_t count;
    uint16_t row;
} filler;

static void add_cells(void *context, const akin_datum *value) {
    filler *f = context;
    size_t elements = value->kind == AKIN_LIST ? value->size : 0;
    if (f->cells) {
        akin_cell *cell = &f->cells[f->count];
        *cell = (akin_cell){*value, f->row};
        const uint8_t *at = value->bytes;
        for (size_t i = 1; i <= elements; i++) {
            at = akin_datum_read(at, &cell[i].value);
            cell[i].row = f->row;
        }
    }
    f->count += 1 + elements;
}

static size_t fill(const akin_page *page, const akin_datum *path, akin_cell *cells) {
    filler f = {cells, 0, 0};
    for (; f.row < page->count; f.row++)
        akin_attributes_visit(&page->rows[f.row], path, add_cells, &f);
    return f.count;
}

static akin_status build(const akin_page *page, const akin_datum *path, akin_budget *budget,
                         column **out, akin_error *err) {
    size_t count = fill(page, path, NULL);
    size_t bytes = sizeof(column) + count * sizeof(akin_cell) + path->size;
    void *memory;
    AKIN_TRY(akin_budget_take(budget, AKIN_TO_SERVE, bytes, &memory, err));
    column *self = *out = memory;
    self->base.bytes = bytes;
    self->count = fill(page, path, self->cells);
    self->path = *path;
    self->path.bytes = memcpy(self->cells + count, path->bytes, path->size);
    return AKIN_OK;
}

akin_status akin_column_of(akin_page *page, const akin_datum *path, akin_budget *budget,
                           const akin_cell **cells, size_t *count, akin_error *err) {
    column *found = NULL;
    akin_column **link = &page->columns;
    for (size_t nth = 1; *link; link = &(*link)->next, nth++) {
        column *other = AKIN_CONTAINER(*link, column, base);
        if (akin_datum_compare(&other->path, path) == 0) {
            found = other;
            *link = other->base.next;
            break;
        }
        if (nth == COLUMNS_KEPT) {
            akin_columns_free(link, budget);
            break;
        }
    }
    if (!found)
        AKIN_TRY(build(page, path, budget, &found, err));
    found->base.next = page->columns;
    page->columns = &found->base;
    *cells = found->cells;
    *count = found->count;
    return AKIN_OK;
}

void akin_columns_trim(akin_page *page, akin_budget *budget) {
    if (budget->used > budget->limit / 4 * 3)
        akin_columns_free(&page->columns, budget);
}
