/* A number as a file stores it, and its way into a type that the daemon takes. */
#pragma once

#include "akin_types.h"

typedef struct {
    enum {
        CLI_NATIVE,
        CLI_SIGNED,
        CLI_UNSIGNED,
        CLI_BOOL
    } kind;         /* The last three are converted. */
    akin_type type; /* The type in which it is sent to the daemon. */
    size_t size;    /* Its bytes in the file. */
    bool big_endian;
} cli_element;

/* Finds a type by NumPy's name for it, such as "<f4", or by that of safetensors. Kernels take all
 * of them, with wide integers as i64. Vectors cannot be complex, and have those and bool as f32. */
bool cli_element_named(const char *name, bool for_kernels, cli_element *out);
/* Returns NumPy's name for the type, or NULL if NumPy lacks it. */
const char *cli_npy_descr_of(akin_type type);

void cli_swap_bytes(void *values, size_t count, size_t size);
/* Converts all of the little-endian integers to the element's type. Returns the index of the first
 * that it cannot hold exactly, or `count`. */
size_t cli_convert_integers(cli_element element, const void *values, size_t count, void *out);
/* Converts exactly, except that AKIN_F64 is rounded. */
void cli_values_to_f32(akin_type type, const void *values, size_t count, float *out);
