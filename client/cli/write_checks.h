/* Checks of a file that is to be stored, for slips that the daemon would take as meant. */
#pragma once

#include "client/cli/options.h"

/* The ids of a write so far, as a set of their hashes. Zero it first, and free `hashes` in the
 * end. */
typedef struct {
    uint64_t *hashes; /* 0 marks a free slot. */
    size_t count, capacity;
    bool has_warned;
} cli_seen_ids;

/* Adds the gathered ids to the set, and refuses one that is there, unless repeats are allowed. In
 * what may be a log of writes, the first repeat only gets a warning. */
akin_status cli_check_repeats(cli_seen_ids *seen, const cli_args *args, const cli_labels *labels,
                              akin_error *err);

/* Refuses a column of numbers whose attribute has only text in the collection, or the reverse,
 * since no filter would find both. It costs a filter's pass over the rows for each column. */
akin_status cli_check_column_types(akin_client *client, const akin_value *existing,
                                   const cli_contents *file, akin_error *err);
