/* What the text of a CSV cell may stand for. Where commas do not part the cells, a number may have
 * a decimal comma. */
#pragma once

#include "client/cli/formats/csv_records.h"

typedef enum { CLI_CSV_EMPTY, CLI_CSV_TEXT, CLI_CSV_NUMBER, CLI_CSV_LIST } cli_csv_kind;

/* *dim takes the length of a list. */
cli_csv_kind cli_csv_kind_of(const char *text, char delimiter, size_t *dim);
/* Whether it is empty, or says as much. */
bool cli_csv_is_missing(const char *text);
/* The same, but also within such marks as those of #N/A, <NA> and []. */
bool cli_csv_is_placeholder(const char *text);
/* Whether it is true, false or a number that loses nothing as JSON, unlike 007. With `rewrites` it
 * then becomes that JSON, which is as long. */
bool cli_csv_is_value(char *text, char delimiter, bool rewrites);

typedef struct {
    size_t numbers, lists, empty;
    size_t plain_bytes; /* Of the numbers, and of lists in brackets. */
    bool is_a_run;      /* The numbers are integers that rise by one, */
    int64_t first;      /* from this. */
} cli_csv_tally;

cli_csv_tally cli_csv_tally_of(const cli_csv_record *record, char delimiter);
