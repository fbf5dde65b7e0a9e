/* Makes the postings of a new column from its keys, on several threads. */
#pragma once

#include "daemon/store/columns/column.h"
#include "daemon/util/pool.h"

/* Returns false if there is no room. */
bool akin_column_invert(const akin_column_state *state, akin_pool *pool);
