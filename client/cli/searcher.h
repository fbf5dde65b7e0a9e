/* What search, graph and run share: their options, and where their hits go. */
#pragma once

#include "client/cli/fields.h"
#include "client/cli/selection.h"
#include "client/cli/write/progress.h"
#include "client/cli/write/results.h"

/* This struct points into itself, so it must not be moved. */
typedef struct {
    akin_client *client;
    const char *name;
    cli_selection selection;
    cli_weights weights;
    akin_search_options options;
    cli_output output;
    cli_results results;
    cli_progress progress;
} cli_searcher;

/* Reads the options and opens the output. Close the searcher after a failure too. */
akin_status cli_searcher_open(cli_searcher *searcher, akin_client *client, const char *name,
                              const cli_args *args, akin_error *err);
akin_status cli_searcher_write(cli_searcher *searcher, const akin_hits *hits, size_t first,
                               const cli_id *queries, akin_error *err);
/* Runs a search and writes its hits. `labels` names each query in the output. */
akin_status cli_searcher_search(cli_searcher *searcher, const akin_matrix *queries,
                                const cli_id *labels, akin_error *err);
/* Finishes the output. Returns the work's `outcome`, or its own failure. */
akin_status cli_searcher_close(cli_searcher *searcher, akin_status outcome, akin_error *err);

// clang-format off
#define CLI_HIT_OPTIONS                                                                          \
    {CLI_K, "hits for each query, 1 to 100000 (default: 10)"},                                   \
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
