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

/* Adds the ids to the set. If one was there already, it fails, and *row takes its index. */
akin_status cli_check_repeats(cli_seen_ids *seen, const akin_ids *ids, size_t *row,
                              akin_error *err);
