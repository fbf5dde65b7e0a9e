/* Parses the command line by the table of options. */
#pragma once

#include "client/cli/option_table.h"
#include "client/cli/scope.h"

typedef enum {
    CLI_NO_OPTION,
    CLI_OPTIONS(CLI_OPTION_ID) CLI_SEARCH_OPTIONS(CLI_OPTION_ID) CLI_OPTION_COUNT,
} cli_option_id;

typedef struct {
    size_t count;
    size_t sizes[32];
} cli_size_list;

typedef struct {
    size_t count;
    const char *texts[256];
} cli_text_list;

/* Each --then, with how many operands and --params came before it. */
typedef struct {
    size_t count;
    struct {
        const char *kernel;
        size_t operands, params;
    } of[AKIN_MAX_CHAIN_STEPS - 1];
} cli_then_list;

/* A parsed command line. What was not given is zero, and text points into argv. */
typedef struct {
    const char *command;
    char **operands;
    size_t operand_count;
    bool given[CLI_OPTION_COUNT];

    const char *socket, *output, *queries, *filters, *meta, *where, *replace_where, *set;
    const char *attention, *into, *as, *search, *id_column, *vector_column, *by;
    cli_text_list only, exclude, ids, attributes, vectors, fields, weights, params;
    cli_then_list thens;
    akin_search_options search_options; /* Only the members that the table names. */
    uint64_t create_flags,
        flags; /* The flags of a new collection, and of the command's own call. */
    size_t dim, k, rows, clients, times, steps, top, limit, offset;
    akin_metric metric;
    akin_type type, input_type;
    const cli_format *format;
    cli_text_options text;
    cli_size_list batches;
    double wait, seconds, timeout, beta, tolerance;
    float threshold;
} cli_args;

typedef struct {
    const char *name;       /* "--output" */
    const char *short_name; /* "-o", or NULL. */
    const char *value_name; /* "FILE", or NULL for a flag. */
    const char *takes;      /* Ends the sentence "--output takes ...". */
    bool (*parse)(const char *text, void *member);
    size_t most_count;  /* Without `parse`, the value is a count up to this, */
    double least, most; /* or else a number in this range. */
    uint64_t bit;       /* The bit that a flag sets in its member, if any. */
    size_t member;      /* The offset of the option's value in cli_args. */
    bool only_once;     /* If false, the last value counts, or all values of a list. */
    bool may_be_bare;   /* The option's value may be left out. */
} cli_option;

extern const cli_option cli_options[CLI_OPTION_COUNT];

/* Parses the options, which may come anywhere before "--", and moves the other words to the front
 * of `words`. It does not check whether the command takes these options. */
akin_status cli_parse(char **words, size_t count, cli_args *args, akin_error *err);
