/* What matrix and hopfield share: a file of queries for one field, each batch of which is a
 * request, and an array with a column for each row. */
#pragma once

#include "client/cli/choice.h"
#include "client/cli/feed.h"
#include "client/cli/progress.h"
#include "client/cli/write/array.h"

/* Start it at zero, and close it after a failure too. It stays where it was opened. */
typedef struct {
    cli_choice choice;
    const char *field;
    size_t dim;
    cli_feed feed;
    cli_progress progress;

    cli_array array;
    cli_output meta;
    uint64_t columns_seen, first_columns; /* Digests of the ids in this batch, and in the first. */
} cli_dense;

typedef akin_status cli_batch_asker(void *context, const akin_matrix *queries, akin_error *err);

/* `array_path` may be NULL. With it, --meta takes the columns' ids. */
akin_status cli_dense_open(cli_dense *dense, akin_client *client, const cli_args *args,
                           const char *array_path, akin_error *err);
/* Asks at least once. */
akin_status cli_dense_run(cli_dense *dense, cli_batch_asker *ask, void *context, akin_error *err);
/* For a part with the columns' ids, or with values. */
akin_status cli_dense_write(cli_dense *dense, const akin_part *part, akin_error *err);
akin_status cli_dense_close(cli_dense *dense, akin_status outcome, akin_error *err);

/* Checks the paths of -o, --attention and --meta. */
akin_status cli_dense_check(const cli_args *args, akin_error *err);
