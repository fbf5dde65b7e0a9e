/* A whole file in memory: a .npy as the tensor that it holds, and any other format as a matrix. */
#pragma once

#include "client/cli/read/reader.h"

/* Zero this struct first, and free it after a failure too. */
typedef struct {
    akin_array array;
    cli_labels labels; /* The gathered labels of all rows. */
} cli_whole;

/* Reads the whole file, in C order. The reader must have been opened with `any_tensor` or
 * `no_vectors`. */
akin_status cli_whole_read(cli_reader *reader, bool with_labels, cli_whole *whole, akin_error *err);
void cli_whole_free(cli_whole *whole);
