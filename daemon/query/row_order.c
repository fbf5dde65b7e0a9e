#include "daemon/query/row_order.h"

#include "daemon/store/data/attributes.h"
#include "daemon/store/data/path.h"

#include <stdlib.h>

typedef struct {
    akin_datum key;
    const akin_row *row;
} keyed_row;

static int compare(const keyed_row *a, const keyed_row *b, bool descending) {
    int order = (a->key.kind == AKIN_NULL) - (b->key.kind == AKIN_NULL);
    if (!order)
        order = akin_compare_values(descending ? &b->key : &a->key, descending ? &a->key : &b->key);
    return order ? order : a->row->ordinal < b->row->ordinal ? -1 : 1;
}

static int compare_ascending(const void *a, const void *b) {
    return compare(a, b, false);
}

static int compare_descending(const void *a, const void *b) {
    return compare(a, b, true);
}

static akin_status visit(akin_sorter *sorter, const akin_row *row, akin_error *err) {
    (void)err;
    akin_datum value = akin_attributes_first(row, &sorter->path);
    akin_sorter_offer(sorter, &(keyed_row){akin_comparable_at(&sorter->path, &value), row});
    return AKIN_OK;
}

akin_status akin_order_rows(akin_sorter *sorter, bool descending, akin_error *err) {
    /* Times and counters grow as rows are added, so the greatest are met soonest from the end. */
    static const akin_sorter_kind kinds[] = {
        {sizeof(keyed_row), compare_ascending, visit, .needs_path = true},
        {sizeof(keyed_row), compare_descending, visit, .newest_first = true, .needs_path = true}};
    size_t rows = sorter->rows->rows;
    size_t kept = akin_min(akin_min(sorter->offset, rows) + akin_min(sorter->limit, rows), rows);
    AKIN_TRY(akin_account_reserve(&sorter->requester->account, kept * sizeof(keyed_row), err));
    sorter->items = malloc((kept + 1) * sizeof(keyed_row));
    if (!sorter->items)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to sort %zu rows", kept);
    akin_sorter_start(sorter, &kinds[descending]);
    return AKIN_OK;
}

const akin_row *akin_ordered_row(const akin_sorter *sorter, size_t index) {
    return ((const keyed_row *)sorter->items)[sorter->offset + index].row;
}
