/* Small helpers that every part of the project uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define AKIN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Whether nothing but padding lies between the end of a member and that offset in its struct. */
#define AKIN_ENDS_AT(type, member, offset)                           \
    ((offset)-offsetof(type, member) - sizeof(((type *)0)->member) < \
     _Alignof(__typeof__(((type *)0)->member)))
#define AKIN_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define AKIN_KIB ((size_t)1 << 10)
#define AKIN_MIB ((size_t)1 << 20)
#define AKIN_GIB ((size_t)1 << 30)

static inline size_t akin_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t akin_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t akin_ceil_div(size_t value, size_t step) {
    return (value + step - 1) / step;
}

static inline size_t akin_round_up(size_t value, size_t step) {
    return akin_ceil_div(value, step) * step;
}

/* Seconds on a clock that never steps. */
static inline double akin_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
