/* One pass over a table: its arrays in scratch, and its plan. */
#pragma once

#include "daemon/engine/batch.h"

/* How many rows a pass may re-score in all. */
size_t akin_pass_allowance(const akin_table *table, const akin_backend *backend);

bool akin_pass_fits(const akin_batch *batch, const akin_memory *memory);
/* For a batch that fits. */
akin_status akin_pass_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                           akin_error *err);
/* The plan has started. */
void akin_pass_started(const akin_batch *batch);
