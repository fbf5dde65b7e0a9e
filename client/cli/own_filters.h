/* The "where", "only" and "exclude" that queries in JSON Lines carry. */
#pragma once

#include "client/cli/read/labels.h"

/* Start it at zero. */
typedef struct {
    const akin_filter **filters; /* One or NULL for each query; NULL if none has any. */
    struct cli_own_filter *storage;
    size_t count;
    char ignored[64][64]; /* The other keys that have been warned of. */
    size_t ignored_count;
} cli_own_filters;

/* Replaces those of the last batch. */
akin_status cli_own_filters_read(cli_own_filters *own, const cli_labels *labels, akin_error *err);
void cli_own_filters_clear(cli_own_filters *own);
