/* A number as a file stores it, and its way into a type that the daemon takes. */
#pragma once

#include "akin_types.h"

typedef enum { CLI_NATIVE, CLI_SIGNED, CLI_UNSIGNED, CLI_BOOL } cli_element_kind;

typedef struct {
    cli_element_kind kind; /* All but CLI_NATIVE must be converted. */
    akin_type type;        /* What it travels as. */
    size_t size;           /* In the file. */
    bool big_endian;
} cli_element;

cli_element cli_element_native(akin_type type);
/* `size` is 1, 2, 4 or 8. */
cli_element cli_element_integer(cli_element_kind kind, size_t size);

void cli_swap_bytes(void *values, size_t count, size_t size);

/* Converts little-endian integers. Returns the index of the first that f32 cannot hold exactly,
 * or `count`; all of them are converted either way. */
size_t cli_integers_to_f32(cli_element element, const void *values, size_t count, float *out);
/* The same for i64, which cannot hold an unsigned value from 2^63. */
size_t cli_integers_to_i64(cli_element element, const void *values, size_t count, int64_t *out);
/* Exact for every type but AKIN_F64, which is rounded. */
void cli_values_to_f32(akin_type type, const void *values, size_t count, float *out);
/* Of a little-endian value. */
uint64_t cli_load_bits(const unsigned char *bytes, size_t size);
