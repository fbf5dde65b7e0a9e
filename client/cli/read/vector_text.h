#pragma once

#include "protocol/error.h"

/* Parses "1,2,3", and also what JSON, pgvector and NumPy print: "[1, 2, 3]" and "[1. 2. 3.]".
 * `values` may be NULL. Commas and bare spaces may not be mixed, because "1,5 2,5" may mean one and
 * a half. */
akin_status cli_parse_vector(const char *text, double *values, size_t *dim, akin_error *err);
