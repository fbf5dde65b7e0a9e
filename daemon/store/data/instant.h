/* Parses ISO 8601 dates and date-times. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t seconds; /* Since the start of the year 0000, in UTC. */
    uint32_t nanoseconds;
} akin_instant;

/* Returns whether the whole text is a date or a date-time. One without a zone is taken as UTC. */
bool akin_instant_parse(const uint8_t *text, size_t size, akin_instant *out);
/* Returns whether the text is the start of an ISO time, such as 2024-05, which sorts rightly among
 * whole ones. So does an upper bound such as 2024-05~. Its month and day must exist. */
bool akin_begins_iso_time(const uint8_t *text, size_t size);
/* Returns whether the text makes sense as a bound for times: it is one, or any start of one. */
bool akin_sorts_among_times(const uint8_t *text, size_t size);
/* Returns whether a text that is no ISO time seems to be a date all the same, as 2024/05/01 and
 * "May 1, 2024" do, so that its bytes would not compare with one as it is meant. */
bool akin_resembles_date(const uint8_t *text, size_t size);
