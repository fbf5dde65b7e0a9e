/* The options that settle what a text file leaves open. A member that is zero is inferred from the
 * file. */
#pragma once

#include <stdbool.h>

typedef enum { CLI_QUOTING_CSV = 1, CLI_QUOTING_NONE, CLI_QUOTING_BACKSLASH } cli_quoting;
/* Each is a bit, so that a set of them says how a date can be read. */
enum { CLI_DMY = 1, CLI_MDY = 2, CLI_YMD = 4, CLI_ANY_ORDER = 7, CLI_EXCEL_DAYS = 8 };

typedef struct {
    char delimiter, decimal_mark;
    cli_quoting quoting;
    unsigned date_order;
    const char *text_columns, *number_columns, *missing; /* Names, and words, between commas. */
    const char *skip_lines;                              /* Such as "1-3,7". */
    bool keeps_last_row;
} cli_text_options;
