/* Writes a kernel's result as text, as JSON or as a .npy. */
#pragma once

#include "client/cli/write/print.h"

/* Returns text such as "f32 [2, 3]". */
cli_text cli_tensor_form(const akin_array *array);
/* Prints nested lists for people. Of a large tensor it prints only the corners. */
void cli_tensor_print(FILE *stream, const akin_array *array);
/* Prints exact nested lists, or [] if it is empty. A complex number is a pair, and "nan", "inf" and
 * "-inf" are strings. */
void cli_tensor_print_json(FILE *stream, const akin_array *array);
/* bf16 and f8, which NumPy lacks, become float32. */
void cli_tensor_write_npy(FILE *stream, const akin_array *array);
