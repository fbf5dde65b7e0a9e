/* When masks are thinned, and which searches may use them. kernels/common/thinning.h says how.
 *
 * Copies tie, so a query near them must re-score them all. Each table adds up the rows that such
 * heavy queries re-score. Once that sum reaches half of a mask's rows, the re-scoring has cost
 * about as much as thinning the mask would, so the mask is copied to a draft. Searches that use the
 * mask then spend their turns on thinning the draft, a span of the table at a time. The finished
 * mask is kept on the host, and passes use it in place of the original.
 *
 * Finding copies as rows are written would tax every collection, and would not survive a filter or
 * a delete. Engine thread only. */
#pragma once

#include "daemon/engine/search/batch.h"

/* Returns the mask that a pass should give the query: a thinned one if there is one, else its
 * own. */
const akin_mask *akin_mask_for_pass(akin_batch_entry entry);

/* Decides whether the batch, which holds only its leader, thins a mask in place of searching. If
 * so, the next two functions stand in for planning the pass and handing out its results. */
bool akin_thinning_takes_turn(akin_batch *batch, bool is_first_turn);
akin_status akin_thinning_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                               akin_error *err);
void akin_thinning_conclude(const akin_batch *batch);

/* Adds up the rows that a finished pass's heavy queries wanted, and may begin a draft. */
void akin_thinning_learn(const akin_batch *batch);

/* A pass holds the table's thinned masks, because another role may replace them meanwhile. */
void akin_thinning_hold(akin_batch *batch);
void akin_thinning_release(akin_batch *batch);
