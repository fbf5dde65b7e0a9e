/* The rows and attributes that a command's options select. */
#pragma once

#include "client/cli/string_list.h"

/* This struct points into itself, so it must not be moved. */
typedef struct {
    akin_value *collection; /* The collection's description. */
    akin_filter filter;
    akin_read_options reading;
    cli_string_list only, exclude, keys;
} cli_selection;

/* Builds the selection from the options. Free it after a failure too. */
akin_status cli_selection_read(akin_client *client, const char *name, const cli_args *args,
                               cli_selection *out, akin_error *err);
void cli_selection_free(cli_selection *selection);

#define CLI_FILTER_OPTIONS                                                                   \
    {CLI_WHERE, "only rows whose attributes pass this filter, such as\n'{\"lang\": \"en\", " \
                "\"year\": {\"$gte\": 2020}}'"},                                             \
        {CLI_ONLY, "only rows with these ids; @FILE has one a line"}, {                      \
        CLI_EXCLUDE, "no rows with these ids"                                                \
    }
