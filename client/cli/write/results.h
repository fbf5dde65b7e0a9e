/* Writes hits batch by batch, as a table, JSON Lines, CSV, .ivecs or .npy. */
#pragma once

#include "client/cli/write/output.h"
#include "client/cli/write/print.h"
#include "protocol/fields.h"

typedef struct cli_results_format cli_results_format;
typedef enum { CLI_NO_TEXT, CLI_AS_TABLE, CLI_AS_JSON, CLI_AS_CSV } cli_text_form;

/* The caller sets the first seven members, and leaves the rest at zero. */
typedef struct {
    const cli_results_format *format;
    cli_output *output;
    const char *score_name;        /* The heading of a table's scores. */
    const akin_field_list *fields; /* Set if each field's own score is shown. */
    bool grouped;
    bool all_attributes;     /* Whether to show even those that are empty. */
    size_t expected_queries; /* A wrong number here only costs a seek. */
    size_t queries, hits;    /* The queries begun, and the hits written, so far. */
    bool is_open;            /* The last query may have more hits. */
    size_t own_hits;         /* How many hits the last query has had. */
    int64_t *own_ids;        /* The ids of those hits, if the format cannot write them yet. */
    size_t width;            /* The first query's number of hits. */
    int query_columns, id_columns;
} cli_results;

/* Chooses the format by the extension of `path`, which may be NULL, and then by `json`. */
akin_status cli_results_format_for(const char *path, bool json, const cli_results_format **out,
                                   akin_error *err);
/* Refuses a format that cannot hold string ids. */
akin_status cli_results_check_string_ids(const cli_results *results, akin_error *err);
/* Returns whether the format shows attributes, given whether the user `asked` for them. */
bool cli_results_show_attributes(const cli_results_format *format, bool asked);
/* Refuses a format that needs equally many hits for each query. */
akin_status cli_results_check_ragged(const cli_results *results, akin_error *err);
/* Writes the hits. `queries` names each query. The first has the number `first`, and may continue
 * the last query that was written. */
akin_status cli_results_write(cli_results *results, const akin_hits *hits, size_t first,
                              const cli_id *queries, akin_error *err);
/* Notes that the last query has no more hits. */
akin_status cli_results_end_query(cli_results *results, akin_error *err);
akin_status cli_results_finish(cli_results *results, akin_error *err);
void cli_results_free(cli_results *results);
cli_text_form cli_results_text_form(const cli_results_format *format);
