/* A page holds the rows of one range of ordinals. Views share pages, and a write copies those that
 * it changes, so a published page never changes, apart from the columns that filters keep in it. */
#pragma once

#include "daemon/store/data/row.h"
#include "daemon/store/state/slots.h"

enum { AKIN_PAGE_ORDINALS = 1024 };

/* What the pages of one collection draw on. */
typedef struct {
    akin_slots slots;
    akin_budget *budget;
    struct akin_page *dead; /* No view has these, but they have yet to be freed. */
} akin_heap;

/* One path's values in a page, as filter/column.h lays them out. */
typedef struct akin_column {
    struct akin_column *next;
    akin_cached cached;
} akin_column;

typedef struct akin_page {
    uint32_t number; /* Its rows have the ordinals from number * AKIN_PAGE_ORDINALS on. */
    uint32_t count, capacity;
    size_t references;
    uint64_t version; /* Of the view that made it. */
    akin_column *columns;
    struct akin_page *next_dead;
    akin_row rows[]; /* By ordinal. Each holds its slot and its record. */
} akin_page;

/* A copy of `from`, which may be NULL. */
akin_status akin_page_new(akin_heap *heap, const akin_page *from, uint32_t capacity,
                          akin_page **out, akin_error *err);
/* The last release leaves the page among the dead. */
void akin_page_release(akin_heap *heap, akin_page *page);
/* Frees dead pages, for a short while. */
void akin_heap_free_some(akin_heap *heap);
/* Frees a list of columns, and sets it to NULL. */
void akin_columns_free(akin_column **columns, akin_budget *budget);

void akin_row_hold(akin_heap *heap, const akin_row *row);
void akin_row_release(akin_heap *heap, const akin_row *row);

/* The index of the row with that ordinal, or of where it belongs. */
uint32_t akin_page_position(const akin_page *page, uint32_t ordinal);
