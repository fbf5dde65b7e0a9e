/* What the start of a CSV file shows: where its header and its rows begin, and what each column
 * holds. */
#pragma once

#include "client/cli/formats/csv_cells.h"
#include "client/cli/formats/csv_sample.h"
#include "client/cli/formats/reader.h"

typedef struct {
    const char *name;                        /* "" if it has none. */
    cli_csv_kind kind;                       /* Of most of its cells. */
    size_t dim;                              /* Of its first list. */
    bool has_only_integers, has_only_values; /* The latter as cli_csv_is_value. */
    bool has_only_digits;                    /* Like the first, but with such as 007. */
    bool varies, has_quotes;
    bool counts_rows; /* Its integers rise by one from 0 or 1. */
} cli_csv_column;

typedef struct {
    cli_csv_sample sample;
    bool has_header, has_quoted_names;
    const cli_csv_record *header; /* In the sample, if there are rows below it. */
    bool first_repeats;           /* Two rows agree in the first column. */
    size_t first_line;            /* Of the rows. */
    size_t title_line;            /* Without a header, the first that is passed over; or 0. */
    size_t count;                 /* 0 if the file is a header and nothing else. */
    cli_csv_column *columns;
} cli_csv_survey;

/* Reads nothing from the source. Start the survey at zero, and free it after a failure too. */
akin_status cli_csv_make_survey(cli_source *source, const cli_reader_options *options,
                                cli_csv_survey *survey, akin_error *err);
void cli_csv_survey_free(cli_csv_survey *survey);
/* As where files were joined. Among integers, 0,1,2 may be a row, and so does not count. */
bool cli_csv_repeats_the_header(const cli_csv_survey *survey, const cli_csv_record *record);
