/* Where segments lie. A whole one is one block of the back end's memory. A split one has only its
 * core there, and its rows in host memory, where kernels read the few that a search re-scores.
 *
 * Segments are split if their table asks for that, or else only while there is no room for them,
 * within the limit or beside the card's other users: those of the largest table first, so that
 * small ones keep all their speed. A split or a rejoin moves the core too. Freeing just the rows
 * would leave holes that cores fill badly.
 *
 * Engine thread only, in jobs of the upload role, which is the one that writes rows. */
#pragma once

#include "daemon/engine/memory/table.h"

/* Takes memory for a table within the limit, or else sets *moved after a step towards the room for
 * it. */
akin_status akin_segments_take(akin_memory *memory, size_t bytes, void **out, bool *moved,
                               akin_error *err);

/* Adds one to the table, or else sets *moved after a step towards the room for it. */
akin_status akin_segments_add(akin_table *table, akin_memory *memory, bool *moved, akin_error *err);
void akin_segments_remove_last(akin_table *table, akin_memory *memory);

/* Whether the job below has something to do. */
bool akin_segments_need_rebalancing(const akin_memory *memory);

/* Splits a segment if another process has taken half of the card's headroom. Else makes one whole
 * again, of the smallest table for which there is room now. */
typedef struct {
    akin_job job;
    bool moved; /* Set by the job if it did either. */
} akin_rebalance_job;

extern const akin_job_kind akin_rebalance_kind;
