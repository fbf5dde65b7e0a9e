/* A row replaces the one that has its id. This check refuses a write that would lose vectors that
 * way, although nothing in it asks for that. */
#pragma once

#include "client/cli/options.h"

/* The ids of a write so far, as a set of their hashes. Zero it first, and free `hashes` in the
 * end. */
typedef struct {
    uint64_t *hashes; /* 0 marks a free slot. */
    size_t count, capacity;
} cli_seen_ids;

/* Adds the gathered ids to the set, and refuses one that is there, unless repeats are allowed. */
akin_status cli_check_repeats(cli_seen_ids *seen, const cli_args *args, const cli_labels *labels,
                              akin_error *err);
