/* Verdicts on vectors, on the host's side. */
#pragma once

#include "daemon/engine/table.h"

/* Of its first row, which need not be aligned. */
double akin_input_value(const akin_input *vector, size_t column);

/* Judges one vector's values, as a kernel would. */
uint32_t akin_verdict_on_host(const akin_input *vector);

/* Puts a verdict into words. `noun` is "row" or "query". `vector` is the input that was judged,
 * `number` what to call it. */
akin_status akin_verdict_fail(uint32_t verdict, const char *noun, size_t number,
                              const akin_input *vector, akin_type stored, akin_error *err);
