/* The part of a pass that applies its queries' deferred filters. kernels/common/filtering.h has the
 * kernels' side. */
#pragma once

#include "daemon/engine/search/batch.h"

/* Whether the back end has all the columns that the job's filters test. A job that lacks any has a
 * pass to itself, so that no other waits for its uploads. */
bool akin_filtering_is_ready(const akin_search_job *job, const akin_memory *memory);
/* Places the filters in scratch, and if need be their masks. */
void akin_filtering_place(akin_search_args *args, const akin_batch_shape *shape, bool needs_masks,
                          akin_arena *scratch);
/* Returns the size of the `host` memory that the two functions below share. */
size_t akin_filtering_host_bytes(const akin_batch_shape *shape);

/* Plans the uploads that the filters' columns need. If those are too many for one plan, it sets
 * batch->only_uploads. */
akin_status akin_filtering_plan_columns(akin_batch *batch, akin_memory *memory,
                                        akin_buffer_ref host, akin_plan *plan, akin_error *err);
/* Plans the filters' copy and kernels. `masks` are the batch's, in the back end's memory. */
void akin_filtering_plan(const akin_batch *batch, const uint64_t *masks, akin_buffer_ref host,
                         akin_plan *plan);
/* Call this when the plan has ended, or has failed to be made. */
void akin_filtering_release(akin_batch *batch, bool has_failed);
