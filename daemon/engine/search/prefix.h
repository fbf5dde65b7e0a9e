/* Which prefix of the codes a pass reads. A narrow one is quicker to screen, but its looser bound
 * leaves more rows to re-score. How many more is learnt from the table's recent passes. */
#pragma once

#include "daemon/engine/search/batch.h"

/* Returns the prefix with which the pass should be quickest. */
uint32_t akin_choose_prefix(const akin_batch *batch);
/* Learns from the results of a pass that has ended. */
void akin_learn_pruning(const akin_batch *batch);
