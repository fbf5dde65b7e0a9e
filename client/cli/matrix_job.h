/* What akin matrix and akin hopfield share: they read a file of queries for one field, send each
 * batch as a request, and write an array with a column for each stored row. */
#pragma once

#include "client/cli/input.h"
#include "client/cli/selection.h"
#include "client/cli/write/array.h"
#include "client/cli/write/progress.h"

/* Set the first two members and zero the rest. Close it after a failure too, and never move it. */
typedef struct {
    akin_client *client;
    const cli_args *args;
    cli_selection selection;
    const char *field;
    size_t dim;
    cli_input input;
    cli_progress progress;

    cli_array array;
    cli_output meta;
    uint64_t columns_seen, first_columns; /* Digests of the ids in this batch, and in the first. */
} cli_matrix_job;

typedef akin_status cli_batch_handler(void *context, const akin_matrix *queries, akin_error *err);

/* `array_path` may be NULL. With it, --meta takes the columns' ids. */
akin_status cli_matrix_job_open(cli_matrix_job *job, const char *array_path, akin_error *err);
/* Calls `send_batch` for each batch of queries, at least once, and then commits the files. */
akin_status cli_matrix_job_run(cli_matrix_job *job, cli_batch_handler *send_batch, void *context,
                               akin_error *err);
/* Writes a part that holds the columns' ids, or values. `context` is the job. */
akin_status cli_matrix_job_write(void *context, const akin_part *part, akin_error *err);
void cli_matrix_job_close(cli_matrix_job *job);

/* Checks the paths of -o, --attention and --meta. */
akin_status cli_matrix_job_check(const cli_args *args, akin_error *err);
