/* Validates vectors on the host, and words the flaws that kernels find. */
#pragma once

#include "daemon/engine/memory/table.h"

/* Returns a value of the input's first row, which need not be aligned. */
double akin_input_value(const akin_input *vector, size_t column);

/* Validates one vector's values, as a kernel would. */
uint32_t akin_validation_on_host(const akin_input *vector);

/* Turns a failed validation into an error. `noun` is "row" or "query", `vector` is the input that
 * was validated, and `number` is its number in the message. */
akin_status akin_validation_fail(uint32_t validation, const char *noun, size_t number,
                                 const akin_input *vector, akin_type stored, akin_error *err);
