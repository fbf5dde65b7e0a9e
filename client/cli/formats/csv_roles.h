/* Which columns of a CSV file are the ids, the vectors and the attributes. */
#pragma once

#include "client/cli/formats/csv_survey.h"
#include "client/cli/formats/format.h"

typedef enum {
    CLI_CSV_ATTRIBUTE,
    CLI_CSV_ATTRIBUTES, /* A JSON object of them, as in an export. */
    CLI_CSV_UNUSED,
    CLI_CSV_ID,
    CLI_CSV_COMPONENT,
    CLI_CSV_VECTOR,
    CLI_CSV_FIELD,
} cli_csv_role;

typedef struct {
    cli_csv_role role;
    size_t place; /* Which component, or which field. */
} cli_csv_use;

/* Fills uses[survey->count], which start as attributes. Sets the reader's dimension, and says what
 * it has chosen. */
akin_status cli_csv_assign_roles(cli_reader *reader, const cli_csv_survey *survey,
                                 const cli_reader_options *options, cli_csv_use *uses,
                                 akin_error *err);

typedef struct {
    char text[160];
} cli_csv_name;

/* For messages, and for attributes: its name, or "column3". */
cli_csv_name cli_csv_name_of(const cli_csv_survey *survey, size_t column);
