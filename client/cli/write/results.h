/* Writes hits batch by batch, as a table, JSON Lines, CSV, .ivecs or .npy; or scored pairs. */
#pragma once

#include "client/cli/write/line.h"
#include "client/cli/write/output.h"
#include "client/cli/write/progress.h"

/* The caller sets the members down to `expected_queries`, and leaves the rest at zero. */
typedef struct {
    cli_results_format format;
    cli_output output;
    cli_progress progress;
    const char *score_name;         /* The heading of a table's scores. */
    const akin_field_list *fields;  /* Set if each field's own score is shown. */
    const akin_field_list *vectors; /* The collection's fields, if the hits' vectors are shown. */
    size_t ranks_before;
    bool grouped;
    bool all_attributes;     /* Whether to show even those that are empty. */
    size_t expected_queries; /* A wrong number here only costs a seek. */
    size_t queries, hits;    /* The queries begun, and the hits or pairs written, so far. */
    size_t skipped;          /* The queries so far whose ids were unknown. */
    bool is_open;            /* The last query may have more hits. */
    size_t last_hits;        /* How many hits the last query has had. */
    int64_t *last_ids;       /* Their ids, if the format cannot write them yet. */
    size_t width;            /* The first query's number of hits. */
    int query_columns, id_columns;
} cli_results;

/* Chooses the format by the extension of `path`, which may be NULL, and then by `json`. */
cli_results_format cli_results_format_of(const char *path, bool json);
akin_status cli_results_check_path(const char *path, akin_error *err);
/* Refuses a format that cannot hold string ids, or ragged hits, if the results will have those. */
akin_status cli_results_check(const cli_results *results, bool has_string_ids, bool is_ragged,
                              akin_error *err);
/* Writes the hits. `queries` names each query. The first has the number `first`, and may continue
 * the last query that was written. */
akin_status cli_results_write(cli_results *results, const akin_hits *hits, size_t first,
                              const cli_id *queries, akin_error *err);
akin_status cli_results_end_query(cli_results *results, akin_error *err);
/* Writes what follows the last hit, and commits the output. */
akin_status cli_results_finish(cli_results *results, akin_error *err);
void cli_results_close(cli_results *results);

/* Takes the progress bar away if results are about to go to the same terminal. */
void cli_results_hide_progress(cli_results *results);
/* Writes the header of CSV, which a file has even without rows. `start` is its first columns. */
void cli_results_csv_header(const cli_results *results, const char *start);
void cli_results_write_pair(cli_results *results, cli_id a, cli_id b, float score,
                            const float *field_scores);
