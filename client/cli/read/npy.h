/* The header of a .npy file, which is a Python literal:
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (1000, 768), } */
#pragma once

#include "client/cli/read/source.h"
#include "protocol/shape.h"

#include <stdio.h>

typedef struct {
    char descr[32]; /* "[" for a structured array. */
    bool fortran_order;
    size_t rank;
    size_t shape[AKIN_MAX_RANK]; /* The first of `rank` sizes. */
} cli_npy_header;

/* Leaves the source at the first value. */
akin_status cli_npy_header_read(cli_source *source, cli_npy_header *out, akin_error *err);
/* Writes all that goes before an array's values. That is always 128 bytes, so it can be written
 * again once the number of rows is known. */
void cli_npy_header_put(FILE *stream, const char *descr, const akin_shape *shape);
