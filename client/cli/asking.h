/* What search, graph and run share: their options, and where their hits go. */
#pragma once

#include "client/cli/choice.h"
#include "client/cli/fields.h"
#include "client/cli/progress.h"
#include "client/cli/write/results.h"

/* It points into itself, so it stays where it was made. */
typedef struct {
    akin_client *client;
    const char *name;
    cli_choice choice;
    cli_weights weights;
    akin_search_options options;
    cli_output output;
    cli_results results;
    cli_progress progress;
} cli_asking;

/* Close it after a failure too. */
akin_status cli_asking_open(cli_asking *asking, akin_client *client, const char *name,
                            const cli_args *args, akin_error *err);
akin_status cli_asking_write(cli_asking *asking, const akin_hits *hits, size_t first,
                             const cli_id *queries, akin_error *err);
/* Searches with its options, and writes the hits. `labels` has what to call each query. */
akin_status cli_asking_search(cli_asking *asking, const akin_matrix *queries, const cli_id *labels,
                              akin_error *err);
/* Returns the work's `outcome`, or its own failure. */
akin_status cli_asking_close(cli_asking *asking, akin_status outcome, akin_error *err);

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
