#pragma once

#include "protocol/error.h"

/* "1,2,3", also as JSON, pgvector and NumPy print it: "[1, 2, 3]", "[1. 2. 3.]". `values` may be
 * NULL. Commas and bare spaces do not mix, because "1,5 2,5" may mean one and a half. */
akin_status cli_parse_vector(const char *text, double *values, size_t *dim, akin_error *err);
