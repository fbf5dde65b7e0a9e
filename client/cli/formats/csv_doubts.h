/* Rows of a CSV file that can be read, but are seldom meant: totals, and ids that a program has
 * spoilt. They may be data all the same, so they get a warning and stay. */
#pragma once

#include "client/cli/formats/csv_survey.h"

typedef struct {
    /* The caller sets these, and the rest to zero. */
    const char *file;
    const cli_csv_survey *survey;
    bool minds_ids;   /* Not if they are known to be meant as they are written. */
    bool minds_index; /* The first column is left out because it counts the rows. */

    size_t rows;
    size_t integer_ids, pointed_ids; /* Such as 7, and such as 7.0. */
    int64_t last_index;
    size_t gap_line, rounded_line, total_line; /* 0 for none. */
    double sums[AKIN_MAX_DIM];
} cli_csv_doubts;

/* `id` is NULL if the rows have none. `dim` is 0 unless the vector has a column for each value. */
void cli_csv_doubt_row(cli_csv_doubts *doubts, const cli_csv_record *record, const char *id,
                       const double *values, size_t dim);
/* After the last row. It prints each warning once, however often it is called. */
void cli_csv_warn(cli_csv_doubts *doubts);

/* Whether a spreadsheet would label a row of totals so. */
bool cli_csv_names_a_total(const char *text);
