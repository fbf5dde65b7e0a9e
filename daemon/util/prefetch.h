/* A load of what another core has written takes about 100 ns. A thread that goes through a crowd of
 * requests avoids that wait by asking for the next one's memory while it works on this one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { AKIN_CACHE_LINE = 64 };

/* GCC takes a function that only prefetches for one without effects, and drops the calls of it. The
 * empty statement is such an effect. */
static inline void akin_prefetch_line(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* The bytes need not be valid memory. */
static inline void akin_prefetch(const void *start, size_t bytes) {
    const size_t lead = (uintptr_t)start % AKIN_CACHE_LINE;
    for (size_t at = 0; start && at < lead + bytes; at += AKIN_CACHE_LINE)
        __builtin_prefetch((const char *)start - lead + at, 0, 2);
    __asm__ volatile(""); /* As above. */
}

/* The same for bytes that are about to be written, which other cores must give up. Compilers emit
 * x86's instruction for that only with an option, though processors without it just ignore it. */
static inline void akin_prefetch_to_write(const void *start, size_t bytes) {
    const size_t lead = (uintptr_t)start % AKIN_CACHE_LINE;
    for (size_t at = 0; at < lead + bytes; at += AKIN_CACHE_LINE) {
#ifdef __x86_64__
        __asm__ volatile("prefetchw (%0)" : : "r"((const char *)start - lead + at));
#else
        __builtin_prefetch((const char *)start - lead + at, 1);
#endif
    }
}
