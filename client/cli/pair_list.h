/* Writes scored pairs, as a table, JSON Lines or CSV. */
#pragma once

#include "client/cli/fields.h"
#include "client/cli/write/results.h"

/* The caller sets the first three members. */
typedef struct {
    cli_results_format form;
    const char *score_name;
    const akin_field_list *fields; /* Set if each field's own score is shown. */
    cli_output output;
    size_t count;
} cli_pair_list;

#define CLI_TEXT_OUTPUT_OPTION \
    { CLI_OUTPUT, "write to FILE: JSON Lines as .jsonl, CSV as .csv, else what would be printed" }

/* Refuses a path, which may be NULL, whose extension promises another format. */
akin_status cli_check_text_output(const cli_args *args, akin_error *err);

/* Writes the header of CSV, which a file has even without pairs. */
void cli_pair_list_begin(const cli_pair_list *list);
void cli_pair_list_add(cli_pair_list *list, cli_id a, cli_id b, float score,
                       const float *own_scores);
