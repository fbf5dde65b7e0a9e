/* The "where", "only" and "exclude" that queries in JSON Lines carry. */
#pragma once

#include "client/cli/read/labels.h"

/* Zero this struct first. */
typedef struct {
    const akin_filter **filters; /* One or NULL for each query; NULL if none has any. */
    struct cli_query_filter *storage;
    size_t count;
    char ignored[64][64]; /* The other keys that have been warned of. */
    size_t ignored_count;
} cli_query_filters;

/* Reads the filters of a batch of queries, in place of the last batch's. */
akin_status cli_query_filters_read(cli_query_filters *all, const cli_labels *labels,
                                   akin_error *err);
void cli_query_filters_clear(cli_query_filters *all);
