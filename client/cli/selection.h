/* The rows and attributes that a command's options and operands select. Their lists are operands,
 * or values between commas, where @FILE stands for that file's lines and @@ for a leading @. */
#pragma once

#include "client/cli/options.h"

/* Zero this struct first, and free it after a failure too. */
typedef struct {
    size_t count, capacity;
    char **texts; /* Ends at NULL, once anything has been added. */
    int64_t *integers;
    akin_ids ids;
} cli_string_list;

/* Appends the text as it stands, even if it starts with an @. */
akin_status cli_string_list_append(cli_string_list *words, const char *text, akin_error *err);
akin_status cli_string_list_add_lists(cli_string_list *words, const cli_text_list *lists,
                                      akin_error *err);
/* Sets `ids` from the strings, as ids of the kind that the described collection has. */
akin_status cli_string_list_as_ids(cli_string_list *words, const akin_value *collection,
                                   akin_error *err);
/* Adds the operands after the collection's name, and sets `ids` from them. */
akin_status cli_string_list_of_operands(cli_string_list *words, const cli_args *args,
                                        const akin_value *collection, akin_error *err);
void cli_string_list_free(cli_string_list *words);

akin_status cli_integer_id(const akin_value *collection, const char *text, int64_t *out,
                           akin_error *err);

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

// clang-format off
#define CLI_FILTER_OPTIONS                                                                       \
    {CLI_WHERE, "only rows whose attributes pass this filter, such as\n"                         \
                "'{\"lang\": \"en\", \"year\": {\"$gte\": 2020}}'"},                             \
    {CLI_ONLY, "only rows with these ids; @FILE has one a line"},                                \
    {CLI_EXCLUDE, "no rows with these ids"}
#define CLI_SKIP_UNKNOWN_OPTION                                                                  \
    {CLI_SKIP_UNKNOWN, "name an unknown id on standard error and go on, rather than fail"}
// clang-format on
