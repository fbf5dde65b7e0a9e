/* Writes stored vectors as .npy, .fvecs, .bvecs and .ivecs. No value changes on the way. */
#pragma once

#include "client/cli/write/print.h"
#include "protocol/error.h"

typedef enum { CLI_NO_ARRAY, CLI_TO_NPY, CLI_TO_FVECS, CLI_TO_BVECS, CLI_TO_IVECS } cli_array_kind;

/* Chooses the kind by the path's extension. */
cli_array_kind cli_array_kind_of(const char *path);
/* `vectors` are those of `part`, which comes after `done` rows. */
akin_status cli_export_array(FILE *stream, cli_array_kind kind, akin_matrix vectors,
                             const akin_records *part, size_t done, akin_error *err);
