/* The layout of a CSV file, and what its columns hold. It comes from a first pass over every row,
 * so that the second, which delivers the rows, reads them alike in any order. */
#pragma once

#include "client/cli/read/csv_records.h"
#include "client/cli/read/format.h"

typedef struct {
    const char *file;
    cli_reader_options options; /* The options, with the delimiter that was found. */
    cli_csv_records records;
    cli_csv_record top, record; /* The header or else the first row; and the current row. */
    bool has_header;
    size_t rows, first_line, last_line;
    size_t count;
    cli_csv_column *columns;

    /* These describe the first column, in case it has to serve as ids without a name that says
     * so. */
    int64_t least, most;
    bool first_has_quotes;
} cli_csv_table;

/* Makes the first pass, and rewinds the records. Free the parts of the table after a failure
 * too. */
akin_status cli_csv_survey(cli_csv_table *table, cli_source *source,
                           const cli_reader_options *options, akin_error *err);
akin_status cli_csv_assign_roles(cli_reader *reader, const cli_csv_table *self, akin_error *err);
