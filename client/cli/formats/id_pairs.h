/* A file of pairs: two ids a line, either of which may be in double quotes, as in CSV. */
#pragma once

#include "client/cli/formats/lines.h"

/* The caller sets the first three, and frees the lines' text. */
typedef struct {
    cli_lines lines;
    bool has_header;
    bool are_integers; /* So that lines without one, above the pairs, are a title or a header. */
    char delimiter;    /* From the first pair. */
    bool has_scores;   /* akin wrote it. */
} cli_id_pairs;

/* The ids last until the next call. */
akin_status cli_id_pairs_next(cli_id_pairs *pairs, const char *ids[2], bool *got, akin_error *err);
