/* Seeded random vectors, at a nanosecond or two a value, so that a billion take seconds. */
#pragma once

#include "akin_types.h"

/* Any value is a seed. */
typedef struct {
    uint64_t state;
} cli_random;

uint64_t cli_random_bits(cli_random *random);
void cli_random_normal(cli_random *random, float *out, size_t count);
/* Generates Gaussian rows of unit length. AKIN_I8 and AKIN_U8 cannot hold those, so they get whole
 * numbers that are Gaussian around the middle of the type's range. */
void cli_random_rows(cli_random *random, akin_type stored, float *out, size_t rows, size_t dim);
