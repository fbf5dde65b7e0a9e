/* A run is a few neighbouring rows, stored as one blob. With a cell for each row, small pages would
 * be a quarter to half empty at the usual sizes of vectors. A run fills three overflow pages
 * instead, and a change to one row still rewrites no more than those.
 *
 * Each row has the size of its own vector, so a run can hold fields that vary in length. */
#pragma once

#include "daemon/store/disk/database.h"

/* Reads the row at the start of `bytes`. Returns its size, or 0 if no whole row is there. */
size_t akin_run_unpack(const uint8_t *bytes, size_t size, akin_file_row *row, int64_t *checksum);

/* Puts the row, or removes the one with that number if `row` is NULL. The file must be in a
 * transaction. This keeps its `running_digest` and `last_number`. */
akin_status akin_runs_change(akin_file *file, int64_t number, const akin_file_row *row,
                             akin_error *err);
/* Stores what is left of the changes. */
akin_status akin_runs_finish(akin_file *file, akin_error *err);
