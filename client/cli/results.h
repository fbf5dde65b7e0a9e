/* Hits, written batch by batch as a table, JSON Lines, .ivecs or .npy. */
#pragma once

#include "client/cli/output.h"
#include "client/cli/print.h"

typedef struct cli_results_format cli_results_format;

/* The caller sets the first six members, and leaves the rest at zero. */
typedef struct {
    const cli_results_format *format;
    cli_output *output;
    bool distances; /* Whether to call the scores that. */
    bool grouped;
    bool all_attributes;     /* Whether to show even those that are empty. */
    size_t expected_queries; /* Or any other number, at the price of a seek. */
    size_t queries, hits;    /* Written so far. */
    size_t width;            /* The first query's number of hits. */
    int query_columns, id_columns;
} cli_results;

/* By the extension of `path`, which may be NULL; then by `json`. */
akin_status cli_results_format_for(const char *path, bool json, const cli_results_format **out,
                                   akin_error *err);
/* Refuses a format that cannot hold them. */
akin_status cli_results_check_string_ids(const cli_results *results, akin_error *err);
/* Whether the format shows attributes: unasked, or if `asked` at all. */
bool cli_results_show_attributes(const cli_results_format *format, bool asked);
/* `queries` has what to call each. */
akin_status cli_results_write(cli_results *results, const akin_hits *hits, const cli_id *queries,
                              akin_error *err);
akin_status cli_results_finish(cli_results *results, akin_error *err);
