/* Counts values in buckets that double. One thread adds to a histogram, and any may read it. */
#pragma once

#include "protocol/common.h"

#include <stdatomic.h>

enum { AKIN_HISTOGRAM_BUCKETS = 28 };

typedef struct {
    /* Bucket i has the values above 2^(i-1) and up to 2^i; the last, all that are greater. */
    _Atomic uint64_t counts[AKIN_HISTOGRAM_BUCKETS];
    _Atomic uint64_t sum;
} akin_histogram;

/* With one writer there is no need for a locked addition. */
static inline void akin_counter_add(_Atomic uint64_t *total, uint64_t more) {
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + more,
                          memory_order_relaxed);
}

static inline void akin_histogram_add(akin_histogram *histogram, uint64_t value) {
    size_t bucket = value > 1 ? 64 - (size_t)__builtin_clzll(value - 1) : 0;
    akin_counter_add(&histogram->counts[akin_min(bucket, AKIN_HISTOGRAM_BUCKETS - 1)], 1);
    akin_counter_add(&histogram->sum, value);
}
