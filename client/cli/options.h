/* Every option of every command, in one table: a name means the same wherever it appears. */
#pragma once

#include "client/cli/read/reader.h"
#include "client/cli/search_options.h"

typedef enum {
    CLI_NO_OPTION,
    CLI_SOCKET,
    CLI_JSON,
    CLI_HELP,
    CLI_VERSION,
    CLI_DIM,
    CLI_METRIC,
    CLI_TYPE,
    CLI_EPHEMERAL,
    CLI_HOST_ROWS,
    CLI_FORMAT,
    CLI_INPUT_TYPE,
    CLI_VECTOR,
    CLI_K,
    CLI_OUTPUT,
    CLI_WAIT,
    CLI_ROWS,
    CLI_QUERIES,
    CLI_BATCH,
    CLI_SECONDS,
    CLI_META,
    CLI_REPLACE_WHERE,
    CLI_REPLACE,
    CLI_ALLOW_REPEATS,
    CLI_WHERE,
    CLI_ONLY,
    CLI_EXCLUDE,
    CLI_ID,
    CLI_ATTRIBUTES,
    CLI_NO_ATTRIBUTES,
    CLI_NO_VECTORS,
    CLI_TIMEOUT,
    CLI_PROMETHEUS,
    CLI_CLIENTS,
    CLI_TIMES,
    CLI_FIELD,
    CLI_WEIGHT,
    CLI_FIELD_SCORES,
    CLI_THRESHOLD,
    CLI_CLUSTERS,
    CLI_DROP_LIST,
    CLI_BETA,
    CLI_STEPS,
    CLI_SETTLE,
    CLI_TOLERANCE,
    CLI_ATTENTION,
    CLI_TOP,
    CLI_INTO,
    CLI_ID_COLUMN,
    CLI_VECTOR_COLUMN,
    CLI_NO_IDS,
    CLI_STRING_IDS,
    CLI_HEADER,
    CLI_NO_HEADER,
    CLI_META_NO_HEADER,
    CLI_DELIMITER,
    CLI_QUOTING,
    CLI_DECIMAL_MARK,
    CLI_DATE_ORDER,
    CLI_TEXT_COLUMNS,
    CLI_MISSING,
    CLI_SKIP_LINES,
    CLI_KEEP_LAST_ROW,
    CLI_THEN,
    CLI_PARAM,
    CLI_SEARCH,
    CLI_PROFILE,
    CLI_DRY,
    CLI_TUNE,
    CLI_SEARCH_OPTIONS(CLI_SEARCH_OPTION_ID) CLI_OPTION_COUNT,
} cli_option_id;

typedef struct {
    size_t count;
    size_t sizes[32];
} cli_size_list;

/* The values of an option that may be repeated. */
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

    const char *socket, *output, *queries, *meta, *where, *replace_where;
    const char *attention, *into, *search, *id_column, *vector_column;
    cli_text_list only, exclude, ids, attributes, vectors, fields, weights, params;
    cli_then_list thens;
    akin_search_options search_options; /* Only the members that search_options.h lists. */
    size_t dim, k, rows, clients, times, steps, top;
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
    size_t member;    /* The offset of the option's value in cli_args. */
    bool only_once;   /* If false, the last value counts, or all values of a list. */
    bool may_be_bare; /* The option's value may be left out. */
} cli_option;

extern const cli_option cli_options[CLI_OPTION_COUNT];

/* Parses the options, which may come anywhere before "--", and moves the other words to the front
 * of `words`. It does not check whether the command takes these options. */
akin_status cli_parse(char **words, size_t count, cli_args *args, akin_error *err);
