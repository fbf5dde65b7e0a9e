/* A file of pairs: CSV with two ids a row. */
#pragma once

#include "client/cli/read/csv_records.h"

/* The caller sets up the first, whose delimiter may be 0, and the next two; and frees the record in
 * the end. */
typedef struct {
    cli_csv_records records;
    bool has_header;
    bool are_integers; /* So that rows without one, above the pairs, are titles or a header. */
    bool has_scores;   /* akin wrote it. */
    size_t passed;     /* Titles and headers that akin has recognised by itself. */
    cli_csv_record record;
} cli_id_pairs;

/* The ids last until the next call. */
akin_status cli_id_pairs_next(cli_id_pairs *pairs, const char *ids[2], bool *got, akin_error *err);
