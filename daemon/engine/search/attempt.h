/* What becomes of a query that its pass leaves unanswered. If its guess was too high, it goes again
 * without one. If it needs a longer list or more re-scoring than it may have, it tries again in a
 * narrower pass, or with the float64 screen; and where even that would keep others waiting, over
 * one span of the table after another. */
#pragma once

#include "daemon/engine/search/batch.h"

/* Records the outcome of a batch entry, whose hits are `found`. Returns whether the query is
 * answered. */
bool akin_attempt_conclude(const akin_batch *batch, size_t entry, const akin_hit *found);
/* Lets an unanswered query that has given up start afresh, if its mask has since been thinned. Each
 * restart needs a much thinner mask than the last, so the query cannot go round in circles. */
void akin_attempt_restart_if_thinned(akin_attempt *attempt, const akin_mask *mask);
