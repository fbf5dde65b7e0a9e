/* Sorts rows by their first value at a path. docs/filters.md states the order. */
#pragma once

#include "daemon/query/sorter.h"

/* Starts the sorter, unless the requester's account has no room for its items. */
akin_status akin_order_rows(akin_sorter *sorter, bool descending, akin_error *err);
/* Returns a row of the result, counted from the offset. */
const akin_row *akin_ordered_row(const akin_sorter *sorter, size_t index);
