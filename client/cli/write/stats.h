/* Formats the statistics in the daemon's status, for akin status and akin top. */
#pragma once

#include "client/cli/write/print.h"
#include "protocol/text.h"

double cli_number_of(const akin_value *map, const char *key);
akin_bytes_text cli_bytes_of(const akin_value *map, const char *key);
/* Returns text such as "0.31 ms" or "2.5 h". */
cli_number cli_duration(double seconds);
/* Returns text such as "idle, 112 of 700 W, 34 C, 1980 MHz". */
cli_text cli_power_text(const akin_value *power);

/* Returns the map of a list whose `key` is that text, or NULL. */
const akin_value *cli_find_entry(const akin_value *list, const char *key, const char *text);

/* Summarises what a histogram has gained since an earlier state, which may be NULL. All members are
 * 0 if it has gained nothing. A quantile is interpolated within its bucket. */
typedef struct {
    double count, mean, median, p99;
} cli_summary;
cli_summary cli_summarise(const akin_value *histogram, const akin_value *earlier);
