/* The header of a .npy file, which is a Python literal:
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (1000, 768), } */
#pragma once

#include "protocol/shape.h"

#include <stdio.h>

typedef struct {
    char descr[32];
    bool structured; /* `descr` is a list of fields. Parsing stops there. */
    bool fortran_order;
    size_t rank;
    size_t shape[AKIN_MAX_RANK]; /* The first of `rank` sizes. */
} cli_npy_header;

/* False if `text` is not such a header. */
bool cli_npy_header_parse(const char *text, cli_npy_header *out);
/* Writes all that goes before a matrix's values. That is always 128 bytes, so it can be written
 * again once the number of rows is known. */
void cli_npy_header_put(FILE *stream, const char *descr, size_t rows, size_t columns);
/* The same for any shape that kernels allow. */
void cli_npy_header_put_shape(FILE *stream, const char *descr, const akin_shape *shape);
/* NULL for a type that NumPy lacks. */
const char *cli_npy_descr_of(akin_type type);
