/* The jobs that move a table to a new basis, in the order in which they run. The first two fill in
 * the basis that the table does not use, so until the third has begun they change nothing. */
#pragma once

#include "daemon/engine/memory/rows.h"

/* Takes the mean of the sample as the next centre, and drops any axes of the next basis. */
typedef struct {
    akin_job job;
    akin_table *table;
    const akin_sample *sample;
    float *centres; /* Optional: [akin_table_pitch], for a copy on the host. */
    /* Set by the job if it did nothing, because an earlier move is half done. That one goes on. */
    bool is_moving;
} akin_centre_job;

extern const akin_job_kind akin_centre_kind;

/* Gives one field of the next basis its axes. */
typedef struct {
    akin_job job;
    akin_table *table;
    size_t field;
    akin_axes axes; /* Its matrix is on the host. */
    size_t sent;    /* Engine state, which is 0 at first. */
} akin_axes_job;

extern const akin_job_kind akin_axes_kind;

/* Re-encodes the next few tiles in the new basis. A step that fails changes nothing. */
typedef struct {
    akin_job job;
    akin_table *table;
    size_t end;   /* Engine state: the tile at which this step stops. */
    bool arrived; /* Set by the step that completes the move. */
} akin_move_job;

extern const akin_job_kind akin_move_kind;
