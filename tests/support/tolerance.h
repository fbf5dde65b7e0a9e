/* Checks for approximate answers, whose documented relative error is 1e-3 in norm. */
#pragma once

#include "akin.h"

/* Fails the test if any row's error exceeds that bound, plus float32's smallest step. */
void expect_close(const float *got, const double *reference, size_t rows, size_t columns,
                  const char *what);

/* Reads a stream to its end and frees it. Returns its values, which must be rows x columns. */
float *gather_values(akin_stream *stream, size_t rows, size_t columns);

float *normal_values(size_t count, double scale, uint64_t seed);
