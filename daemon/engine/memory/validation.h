/* Validations on vectors, on the host's side. */
#pragma once

#include "daemon/engine/memory/table.h"

/* Of its first row, which need not be aligned. */
double akin_input_value(const akin_input *vector, size_t column);

/* Validates one vector's values, as a kernel would. */
uint32_t akin_validation_on_host(const akin_input *vector);

/* Puts a validation into words. `noun` is "row" or "query". `vector` is the input that was
 * validated, `number` what to call it. */
akin_status akin_validation_fail(uint32_t validation, const char *noun, size_t number,
                                 const akin_input *vector, akin_type stored, akin_error *err);
