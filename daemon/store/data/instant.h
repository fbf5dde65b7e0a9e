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
