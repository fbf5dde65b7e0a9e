/* Keeps a table's segment tables up to date. Engine thread only. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/table.h"

/* In the back end's memory. */
typedef struct {
    akin_fields fields; /* All of them, with the segments that the mask reaches. */
    const uint64_t *mask;
} akin_table_on_device;

/* Adds the copies that the plan's role needs, unless its last plan left the same. */
akin_status akin_segment_table_plan(akin_table *table, const akin_mask *mask, akin_memory *memory,
                                    akin_plan *plan, akin_table_on_device *out, akin_error *err);

static inline void akin_segment_table_started(akin_table *table, const akin_job *job) {
    akin_segment_table *segment_table = &table->segment_tables[job->kind->role];
    segment_table->serial = segment_table->planned;
}
