/* Writes stored rows as JSON Lines, CSV, .npy, .fvecs, .bvecs or .ivecs. No value changes. */
#pragma once

#include "client/cli/write/line.h"

/* The columns are the id, the vector or each field's, and the attributes as one JSON object. */
void cli_export_csv_header(FILE *stream, const akin_value *collection, bool with_vectors);
akin_status cli_export_line(cli_line line, const akin_records *part, size_t row, bool with_vectors,
                            akin_error *err);

typedef enum { CLI_NO_ARRAY, CLI_TO_NPY, CLI_TO_FVECS, CLI_TO_BVECS, CLI_TO_IVECS } cli_array_kind;

/* Chooses the kind by the path's extension. */
cli_array_kind cli_array_kind_of(const char *path);
/* `vectors` are those of `part`, which comes after `done` rows. */
akin_status cli_export_array(FILE *stream, cli_array_kind kind, akin_matrix vectors,
                             const akin_records *part, size_t done, akin_error *err);
