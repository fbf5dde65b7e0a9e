/* One pass over a table: its copies and kernels. */
#pragma once

#include "daemon/engine/search/batch.h"

/* Plans a pass. The batch must fit in scratch. */
akin_status akin_pass_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                           akin_error *err);
/* Call this once the plan has started. */
void akin_pass_started(const akin_batch *batch);
