/* Which screen a pass takes, how it samples the table, and where its arrays lie in scratch. */
#pragma once

#include "daemon/engine/search/batch.h"

/* How many rows a pass may re-score. */
size_t akin_pass_allowance(const akin_table *table, const akin_mask *live,
                           const akin_backend *backend);
/* The same for this batch, which gets less if it must be short. */
size_t akin_batch_allowance(const akin_batch *batch, const akin_backend *backend);
/* Whether the batch's arrays fit in scratch. */
bool akin_pass_fits(const akin_batch *batch, const akin_memory *memory);
/* Fills in batch->sizing, and the sizes and arrays of batch->encoding, which fits. */
void akin_pass_lay_out(akin_batch *batch, const akin_memory *memory);
