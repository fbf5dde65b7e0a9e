/* The numbers in the daemon's status, as `status` and `top` show them. */
#pragma once

#include "client/cli/write/print.h"
#include "protocol/text.h"

double cli_number_of(const akin_value *map, const char *key);
akin_bytes_text cli_bytes_of(const akin_value *map, const char *key);
/* "0.31 ms", "2.5 h" */
cli_number cli_duration(double seconds);
/* "idle, 112 of 700 W, 34 C, 1980 MHz" */
cli_text cli_power_text(const akin_value *power);

/* The map of a list whose `key` is that text, or NULL. */
const akin_value *cli_find_entry(const akin_value *list, const char *key, const char *text);

/* What a histogram has gained since an earlier state of it, which may be NULL. All are 0 if it has
 * gained nothing. A quantile is interpolated within its bucket. */
typedef struct {
    double count, mean, median, p99;
} cli_spread;
cli_spread cli_spread_of(const akin_value *histogram, const akin_value *earlier);
