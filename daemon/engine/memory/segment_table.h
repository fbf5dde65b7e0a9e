/* Keeps a table's directories up to date. Engine thread only. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/table.h"

/* In the back end's memory. */
typedef struct {
    akin_fields fields; /* All of them, with the segments that the mask reaches. */
    const uint64_t *mask;
} akin_listing;

/* Adds the copies that the plan's role needs, unless its last plan left the same. */
akin_status akin_directory_plan(akin_table *table, const akin_mask *mask, akin_memory *memory,
                                akin_plan *plan, akin_listing *out, akin_error *err);

static inline void akin_directory_started(akin_table *table, const akin_job *job) {
    akin_directory *directory = &table->directories[job->kind->role];
    directory->serial = directory->planned;
}
