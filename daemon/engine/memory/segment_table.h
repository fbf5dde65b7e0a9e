/* A segment table lists a table's layouts and segment addresses in device memory, where kernels
 * read it. This keeps each role's copy up to date. Engine thread only. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/table.h"

/* A table as kernels see it. The pointers are into the back end's memory. */
typedef struct {
    akin_fields fields; /* All fields, with the segments that the mask reaches. */
    const uint64_t *mask;
} akin_table_on_device;

/* Adds the copies that update the role's segment table, unless it is current already. */
akin_status akin_segment_table_plan(akin_table *table, const akin_mask *mask, akin_memory *memory,
                                    akin_plan *plan, akin_table_on_device *out, akin_error *err);

static inline void akin_segment_table_started(akin_table *table, const akin_job *job) {
    akin_segment_table *segment_table = &table->segment_tables[job->kind->role];
    segment_table->serial = segment_table->planned;
}
