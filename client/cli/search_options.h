/* The options that pass straight from the command line into akin_search_options. A row here is all
 * that search, graph and run need of a new one: it yields the option's id, its parser and its help.
 * An option that other commands take too, such as -k, is in the table of options.c. */
#pragma once

/* X(id, member of akin_search_options, parser of options.c, name, value's name, what the value must
 * be, help) */
// clang-format off
#define CLI_SEARCH_OPTIONS(X)                                                                    \
    X(CLI_GROUP_BY, group_by, parse_text, "--group-by", "KEY", "an attribute's name",            \
      "the best row of each of the k best values of an attribute")
// clang-format on

#define CLI_SEARCH_OPTION_ID(id, ...) id,
#define CLI_SEARCH_OPTION_HELP(id, member, parser, name, value_name, takes, help) {id, help},
