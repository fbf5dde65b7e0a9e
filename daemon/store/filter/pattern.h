/* The regular expressions of $regex, by PCRE2. Compiling and matching may both take long, so the
 * loop's thread calls neither. */
#pragma once

#include "daemon/store/data/datum.h"

/* The letters of $options. The first stands for bit 0 of a pattern's options, and so on. */
#define AKIN_PATTERN_OPTIONS "imsxu"
/* The most memory that a compiled pattern takes. */
#define AKIN_PATTERN_BYTES (66 * AKIN_KIB)

typedef struct akin_pattern akin_pattern;

/* What patterns have spent on one row. Zero it for each row. */
typedef struct {
    size_t steps;
    double began;
} akin_pattern_effort;

/* The pattern borrows the bytes of `text`. */
akin_status akin_pattern_compile(const akin_datum *text, unsigned options, akin_pattern **out,
                                 akin_error *err);
/* Accepts NULL. */
void akin_pattern_free(akin_pattern *pattern);
/* Sets *found if the pattern occurs in `text`. It fails if that takes too much time or memory. One
 * thread at a time may use a pattern. */
akin_status akin_pattern_find(akin_pattern *pattern, const akin_datum *text,
                              akin_pattern_effort *effort, bool *found, akin_error *err);
