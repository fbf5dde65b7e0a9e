/* Numbers, and lists of them, as people and programs write them in text. */
#pragma once

#include "protocol/error.h"

/* Reads one from the start of `text`, and returns where it ends; NULL if there is none. NaN and
 * infinity count, so that they are refused for what they are. */
const char *cli_scan_number(const char *text, bool decimal_comma, double *out);
/* Whether all of the text is one, but for spaces around it. */
bool cli_is_number(const char *text, bool decimal_comma, double *out);
/* Whether it is a 64-bit integer that prints as that very text, unlike 007 and +7. */
bool cli_is_plain_integer(const char *text, int64_t *out);

/* A list as Python, NumPy, PyTorch, pgvector or PostgreSQL prints it, or bare numbers. `values`
 * takes the first `capacity`, and *count how many there are. */
akin_status cli_read_list(const char *text, double *values, size_t capacity, size_t *count,
                          akin_error *err);
/* The daemon would refuse them too, but it knows no lines. */
akin_status cli_check_finite(const double *values, size_t count, akin_error *err);
