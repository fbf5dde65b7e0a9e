/* For the answers that promise only an error of 1e-3 in norm. */
#pragma once

#include "akin.h"

/* Holds each of the rows to that, but for what float32 cannot show. */
void expect_close(const float *got, const double *truth, size_t rows, size_t columns,
                  const char *what);

/* Reads a stream to its end and frees it. Returns its `values`, which must be so many. */
float *gather_values(akin_stream *stream, size_t rows, size_t columns);

float *bell_values(size_t count, double scale, uint64_t seed);
