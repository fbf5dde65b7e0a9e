/* Where segments lie. The parts that are on the device make one block of the back end's memory. A
 * segment may have its rows in host memory, where kernels read the few that a search re-scores, and
 * its far codes too. Kernels work with any placement and any basis, so only speed is at stake.
 *
 * Rows go to the host if their table asks for that, or else only while there is no room for them,
 * within the limit or beside the card's other users: those of the largest table first, so that
 * small ones keep all their speed. Far codes follow their rows if searches seldom read them and the
 * host has room. Otherwise they leave last of all, when a write or a load would else be refused.
 * That holds for a table without axes too: it has none while it is loaded, or during its first
 * write.
 *
 * Every move takes the core to a new block. Freeing just a part would leave holes that cores fill
 * badly.
 *
 * Engine thread only, in jobs of the upload role, which is the one that writes rows. */
#pragma once

#include "daemon/engine/memory/table.h"

/* Grows the table towards so many slots. It stops short, and sets *moved, whenever it has moved
 * rows to make room, so that other work gets a turn. */
akin_status akin_table_grow(akin_table *table, akin_memory *memory, size_t slots, bool *moved,
                            akin_error *err);
/* Gives a small table room for a tile, for kernels that read whole tiles of rows. A job of any role
 * may call this. It may take a full store past the limit once. */
akin_status akin_table_grow_to_tile(akin_table *table, akin_memory *memory, akin_role role,
                                    akin_error *err);
/* Frees some of the segments that have no slot below `slots`. With 0, the last such job frees all
 * that the table holds. It runs in order with store jobs, and cannot fail. */
typedef struct {
    akin_job job;
    akin_table *table;
    size_t slots;
    bool finished; /* Set by the job if no such segment is left. */
} akin_trim_job;

extern const akin_job_kind akin_trim_kind;

/* Whether the job below has something to do. */
bool akin_segments_need_rebalancing(const akin_memory *memory);

/* Moves one segment. Far codes go to the host if searches seldom read them, and rows do if another
 * process has taken half of the card's headroom. Otherwise a part comes back to the card, for the
 * smallest table that has room now. */
typedef struct {
    akin_job job;
    size_t room; /* Optional: the job only moves parts out, until this many bytes are free. */
    bool moved;  /* Set by the job if it moved a segment. Not set with `room`. */
} akin_rebalance_job;

extern const akin_job_kind akin_rebalance_kind;
