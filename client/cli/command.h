/* The akin command. main.c parses the command line into a cli_args, finds the cli_command, checks
 * the arguments against it, connects, and calls its `run`. All of that happens on one thread; only
 * the timing of akin bench starts more.
 *
 *   commands/   a file for each command, and the helpers that only one command uses
 *   this folder what commands share: the options (option_table, options), which rows are meant
 *               (selection), reading files in batches (input), storing them (ingest, overwrite),
 *               and running searches (searcher, matrix_job)
 *   write/      results as tables, JSON, CSV and arrays
 *   read/       files of any format as rows
 *
 * Each of those includes only the ones below it. The command reaches the daemon through akin.h
 * alone, as any other program would.
 *
 * A command is data: --help, the man page, shell completion and the checks on its arguments all
 * come from its entry. getopt_long was turned down because its table holds no types, limits or
 * help, so each of those would have to be kept in step by hand. */
#pragma once

#include "client/cli/options.h"
#include "client/cli/write/print.h"

typedef struct {
    cli_option_id id;
    const char *help;
} cli_option_use;

typedef struct {
    const char *name;
    const char *synopsis; /* What follows the name. */
    const char *summary;
    const char *details;           /* Whole lines of help. */
    const char *examples;          /* Whole lines of help. */
    const cli_option_use *options; /* Ends at CLI_NO_OPTION; may be NULL. */
    size_t min_operands, max_operands;
    /* If set, this runs before connecting. A failure here is wrong usage. */
    akin_status (*check)(const cli_args *args, akin_error *err);
    akin_status (*run)(akin_client *client, const cli_args *args, akin_error *err);
} cli_command;

extern const cli_command cli_create, cli_add, cli_search, cli_get, cli_update, cli_delete,
    cli_count_rows, cli_export, cli_backup, cli_list, cli_info, cli_drop, cli_status, cli_top,
    cli_bench, cli_pairs, cli_dedupe, cli_graph, cli_matrix, cli_hopfield, cli_model, cli_fuse,
    cli_run, cli_kernels, cli_accept_loss, cli_rename, cli_restore;

/* The commands in the order of the help, ending at NULL. */
extern const cli_command *const cli_commands[];
extern const cli_option_use cli_global_options[];

/* Returns NULL for an unknown name. */
const cli_command *cli_command_find(const char *name);
akin_status cli_command_check(const cli_command *command, const cli_args *args, akin_error *err);
/* Refuses an option's text, if it has any, that is no JSON object. */
akin_status cli_check_json(cli_option_id id, const char *text, akin_error *err);
/* Refuses both options of any of these pairs. */
akin_status cli_check_opposites(const cli_args *args, const cli_option_id (*pairs)[2], size_t count,
                                akin_error *err);

typedef akin_status cli_stream_visitor(void *context, const akin_part *part, akin_error *err);
/* Visits each part, and frees the stream whatever the outcome. */
akin_status cli_for_each_stream_part(akin_stream *stream, cli_stream_visitor *visit, void *context,
                                     akin_error *err);

/* Names on standard error each collection that the daemon does not serve, and counts them. */
akin_status cli_warn_of_unserved(akin_client *client, size_t *count, akin_error *err);

/* Prints the help of one command, or with NULL of them all. */
void cli_print_help(const cli_command *command);

/* The help for the options of commands that read vectors. */
// clang-format off
#define CLI_DELIMITER_OPTIONS                                                                    \
    {CLI_DELIMITER, "of CSV: comma, tab, semicolon or bar"},                                     \
    {CLI_QUOTING, "csv, none, or backslash for PostgreSQL's COPY text"}
#define CLI_TEXT_OPTIONS                                                                         \
    CLI_DELIMITER_OPTIONS,                                                                       \
    {CLI_DECIMAL_MARK, "point or comma"},                                                        \
    {CLI_DATE_ORDER, "dmy, mdy or ymd, for dates such as 01/02/2024; excel for 45323"},          \
    {CLI_TEXT_COLUMNS, "keep these columns as text, whatever they hold"},                        \
    {CLI_NUMBER_COLUMNS, "read these columns as numbers"},                                       \
    {CLI_MISSING, "cells that stand for no value"},                                              \
    {CLI_SKIP_LINES, "leave out these lines, such as 1-3,7"},                                    \
    {CLI_KEEP_LAST_ROW, "even if it looks like totals, or cut short"}
#define CLI_FORMAT_OPTIONS                                                                       \
    {CLI_FORMAT, CLI_FORMAT_NAMES " (default: detected)"},                                       \
    {CLI_VECTOR_COLUMN, "the column, key or array that has the vectors; in CSV also several, "   \
                        "as A,B or FIRST:LAST; in JSON also a path, as A.B"},                    \
    {CLI_ID_COLUMN, "the one that has the ids; in CSV also its number, from 1"},                 \
    {CLI_NO_IDS, "take no ids from the file"},                                                   \
    {CLI_STRING_IDS, "keep ids as text, even if they are numbers"},                              \
    {CLI_HEADER, "a CSV file has a header"},                                                     \
    {CLI_NO_HEADER, "it has none (default: detected)"},                                          \
    CLI_TEXT_OPTIONS
#define CLI_WRITE_OPTIONS                                                                        \
    {CLI_META_NO_HEADER, "the CSV of --meta has no header"},                                     \
    {CLI_ALLOW_REPEATS, "where ids repeat in the file, keep the last row"},                      \
    {CLI_REPLACE_WHERE, "delete the rows that pass this filter, in the same write"}
#define CLI_INPUT_TYPE_HELP "what a raw array holds: f32, f16, bf16, f8, i8, u8 or f64"
#define CLI_INPUT_OPTIONS                                                                        \
    CLI_FORMAT_OPTIONS,                                                                          \
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},                                                       \
    {CLI_DIM, "values in a row of a raw array (default: the collection's)"}
// clang-format on
cli_reader_options cli_reader_options_of(const cli_args *args, size_t default_dim);
/* Returns --format if it is meant for the file of --meta, as json-map is; or NULL. */
const cli_format *cli_meta_format(const cli_args *args);
#define CLI_HOST_ROWS_OPTION \
    { CLI_HOST_ROWS, "keep full rows in host memory, and only their codes on the GPU" }

/* Says what the file was taken to be, if that was a guess. */
void cli_report_format(const cli_contents *file, bool even_if_plain);
/* Fails unless the file has the dimension of `collection`, which is a description from
 * akin_info. */
akin_status cli_check_dim(const akin_value *collection, const cli_contents *input, akin_error *err);
