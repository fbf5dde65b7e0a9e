/* A kernel's result as text, as JSON or as a .npy. */
#pragma once

#include "client/cli/write/print.h"

/* "f32 [2, 3]" */
cli_text cli_tensor_form(const akin_array *array);
/* For people: nested lists, of a large tensor only the corners. */
void cli_tensor_print(FILE *stream, const akin_array *array);
/* Exact nested lists, or [] if it is empty. A complex number is a pair, and "nan", "inf" and "-inf"
 * are strings. */
void cli_tensor_print_json(FILE *stream, const akin_array *array);
/* bf16 and f8, which NumPy lacks, become float32. */
void cli_tensor_write_npy(FILE *stream, const akin_array *array);
