/* What search, graph, run, pairs and dedupe share: their options, and where their results go. */
#pragma once

#include "client/cli/fields.h"
#include "client/cli/selection.h"
#include "client/cli/write/results.h"

/* Zero this struct first, and close it after a failure too. It must not be moved. */
typedef struct {
    akin_client *client;
    const char *name;
    cli_selection selection;
    akin_field_list fields;
    akin_field_weight weights[AKIN_MAX_FIELDS];
    akin_search_options options;
    cli_results results;
} cli_searcher;

akin_status cli_searcher_open(cli_searcher *searcher, akin_client *client, const char *name,
                              const cli_args *args, akin_error *err);
/* Runs a search and writes its hits. `labels` names each query in the output. */
akin_status cli_searcher_search(cli_searcher *searcher, const akin_matrix *queries,
                                const cli_id *labels, akin_error *err);
/* Completes the output of hits, and says why there are none, if so. */
akin_status cli_searcher_finish(cli_searcher *searcher, akin_error *err);
void cli_searcher_close(cli_searcher *searcher);

/* Refuses an -o whose extension promises other than lines of text. */
akin_status cli_check_text_output(const cli_args *args, akin_error *err);

// clang-format off
#define CLI_WEIGHT_OPTION {CLI_WEIGHT, "a field's share of the score (default: 1); once for each"}
#define CLI_FIELD_SCORES_OPTION {CLI_FIELD_SCORES, "show each field's own score too"}
#define CLI_TEXT_OUTPUT_OPTION                                                                   \
    {CLI_OUTPUT, "write to FILE: JSON Lines as .jsonl, CSV as .csv, else what would be printed"}
#define CLI_HIT_OPTIONS                                                                          \
    {CLI_K, "hits for each query, 1 to 100000 (default: 10)"},                                   \
    {CLI_OFFSET, "leave out so many hits, or groups, before those"},                             \
    {CLI_THRESHOLD, "only hits with this score or a better one; without -k, all such"},          \
    CLI_FILTER_OPTIONS,                                                                          \
    CLI_SEARCH_OPTIONS(CLI_SEARCH_OPTION_HELP)                                                   \
    CLI_WEIGHT_OPTION,                                                                           \
    CLI_FIELD_SCORES_OPTION,                                                                     \
    {CLI_ATTRIBUTES, "show these attributes, or all (default: all in JSON)"},                    \
    {CLI_NO_ATTRIBUTES, "show none"}
#define CLI_HIT_OUTPUT_OPTION                                                                    \
    {CLI_OUTPUT, "write to FILE: ids alone as .npy or .ivecs, JSON Lines as .jsonl or .json, "   \
                 "CSV as .csv, else what would be printed"}
// clang-format on
