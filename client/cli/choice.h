/* Which rows of a collection a command is about, and which of their attributes. */
#pragma once

#include "client/cli/words.h"

/* It points into itself, so it stays where it was made. */
typedef struct {
    akin_value *collection; /* Its description. */
    akin_filter filter;
    akin_read_options reading;
    cli_words only, exclude, keys;
} cli_choice;

/* From the options that are given. Free it, after a failure too. */
akin_status cli_choice_read(akin_client *client, const char *name, const cli_args *args,
                            cli_choice *out, akin_error *err);
void cli_choice_free(cli_choice *choice);

#define CLI_FILTER_OPTIONS                                                                   \
    {CLI_WHERE, "only rows whose attributes pass this filter, such as\n'{\"lang\": \"en\", " \
                "\"year\": {\"$gte\": 2020}}'"},                                             \
        {CLI_ONLY, "only rows with these ids; @FILE has one a line"}, {                      \
        CLI_EXCLUDE, "no rows with these ids"                                                \
    }
