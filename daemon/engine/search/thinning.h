/* When masks are thinned, and which searches may use them. kernels/common/thinning.h says how.
 *
 * Copies tie, so a query near them must re-score them all. A table counts the rows that such heavy
 * queries want. Once those are half as many as a mask shows, thinning that mask costs about as much
 * as they have lost, and a draft of it is begun. The searches that would use it then give their
 * turns to thinning it, a span of the table at a time. The finished mask is kept on the host, and
 * stands in for the true one like any filter.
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

/* Counts what a finished pass has lost to heavy queries, and may begin a draft. */
void akin_thinning_learn(const akin_batch *batch);

/* A pass holds the table's thinned masks, because another role may replace them meanwhile. */
void akin_thinning_hold(akin_batch *batch);
void akin_thinning_release(akin_batch *batch);
