/* Writes values as cells of CSV, none of which a spreadsheet runs as a formula. */
#pragma once

#include "client/cli/write/print.h"
#include "protocol/error.h"
#include "protocol/fields.h"

void cli_csv_id(FILE *stream, cli_id id);

/* These put a comma before each cell. Text and numbers stand as they are, and the rest as JSON. */
akin_status cli_csv_next_value(FILE *stream, const akin_value *value, akin_error *err);
/* Without `fields` there are no cells. A field that is not scored has an empty one. */
void cli_csv_field_score_names(FILE *stream, const akin_field_list *fields);
void cli_csv_field_scores(FILE *stream, const akin_field_list *fields, const float *scores);
