/* How a pass is cut into parts, which screen it takes, and where its arrays lie in scratch. */
#pragma once

#include "daemon/engine/search/batch.h"

/* How many rows a pass may re-score. */
size_t akin_pass_allowance(const akin_table *table, const akin_mask *live,
                           const akin_backend *backend);
/* Returns the number of slots in the span that the pass covers. */
size_t akin_pass_slots(const akin_batch *batch);
/* Whether the batch's arrays fit in scratch. */
bool akin_pass_fits(const akin_batch *batch, const akin_memory *memory);
/* Fills in the sizes and arrays of batch->encoding, which fits. */
void akin_pass_lay_out(akin_batch *batch, const akin_memory *memory);
/* Records how much a pass has re-scored, which sizes the next pass on its table. */
void akin_pass_learn(const akin_batch *batch);
