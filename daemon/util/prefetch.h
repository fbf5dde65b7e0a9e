/* A load of what another core has written takes about 100 ns. A thread that goes through a crowd of
 * requests avoids that wait by asking for the next one's memory while it works on this one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { AKIN_CACHE_LINE = 64 };

/* The bytes need not be valid memory. */
static inline void akin_prefetch(const void *start, size_t bytes) {
    const size_t lead = (uintptr_t)start % AKIN_CACHE_LINE;
    for (size_t at = 0; start && at < lead + bytes; at += AKIN_CACHE_LINE)
        __builtin_prefetch((const char *)start - lead + at, 0, 2);
}
