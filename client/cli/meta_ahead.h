/* Reads a --meta file one batch ahead, on a thread of its own. Parsing a row's labels takes about
 * as long as reading and sending its vector. */
#pragma once

#include "client/cli/read/reader.h"

#include <pthread.h>

/* The caller sets the first three members, and zeroes the rest. */
typedef struct {
    const char *path;
    cli_reader *reader;
    size_t batch_rows;

    bool is_reading;
    pthread_t thread;
    akin_error error;
    cli_labels batch;
} cli_meta_ahead;

/* Like cli_meta_read. The labels last until the next call. */
akin_status cli_meta_ahead_read(cli_meta_ahead *meta, cli_labels **out, akin_error *err);
/* Closes the reader too. */
void cli_meta_ahead_close(cli_meta_ahead *meta);
