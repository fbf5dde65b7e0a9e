/* A whole file in memory: a .npy as the tensor that it holds, and any other format as a matrix. */
#pragma once

#include "client/cli/read/reader.h"

/* Start it at zero, and free it after a failure too. */
typedef struct {
    akin_array array;
    cli_labels labels; /* Of all rows, and gathered. */
} cli_whole;

/* For a reader that was opened with `any_tensor` or `no_vectors`. The values come in C order. */
akin_status cli_whole_read(cli_reader *reader, bool with_labels, cli_whole *whole, akin_error *err);
void cli_whole_free(cli_whole *whole);
