/* A file of pairs: CSV with two ids a row. */
#pragma once

#include "client/cli/read/csv_records.h"

/* The caller sets the first three members, where the delimiter may be 0, and frees the record in
 * the end. */
typedef struct {
    cli_csv_records records;
    bool has_header;
    /* The ids are integers, so rows above the pairs that have none are titles or a header. */
    bool are_integers;
    bool has_scores; /* akin wrote the file, with a column of scores. */
    size_t passed;   /* Titles and headers that akin has recognised by itself. */
    cli_csv_record record;
} cli_id_pairs;

/* Reads the next pair, whose ids are valid until the next call. */
akin_status cli_id_pairs_next(cli_id_pairs *pairs, const char *ids[2], bool *got, akin_error *err);
