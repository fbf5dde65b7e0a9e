/* Scored pairs, as a table or as JSON Lines. */
#pragma once

#include "client/cli/fields.h"
#include "client/cli/output.h"
#include "client/cli/print.h"

/* The caller sets the first three. */
typedef struct {
    bool json;
    const char *score_name;
    const akin_field_list *fields; /* If their own scores are shown. */
    cli_output output;
    size_t count;
} cli_pair_list;

/* Refuses a path, which may be NULL, whose extension promises another format. `json` takes whether
 * the path or the options ask for JSON Lines. */
akin_status cli_check_text_output(const cli_args *args, bool *json, akin_error *err);

void cli_pair_list_add(cli_pair_list *list, cli_id a, cli_id b, float score,
                       const float *own_scores);
