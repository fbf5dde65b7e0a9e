/* Writes stored rows as JSON Lines and as CSV. */
#pragma once

#include "client/cli/write/print.h"
#include "protocol/error.h"

akin_status cli_export_json_row(FILE *stream, const akin_records *part, size_t row,
                                bool with_vectors, akin_error *err);

/* The columns are the id, the vector or each field's, and the attributes as one JSON object. */
void cli_export_csv_header(FILE *stream, const akin_value *collection, bool with_vectors);
akin_status cli_export_csv_row(FILE *stream, const akin_records *part, size_t row, akin_error *err);
