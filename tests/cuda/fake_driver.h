/* A CUDA driver with no card behind it. It copies memory, runs no kernel, writes down what it is
 * asked, counts what has not been given back, and fails the call of a test's choice. */
#pragma once

#include "daemon/backends/cuda/driver.h"

typedef struct {
    int capability, version;
    const char *missing_entry;
    float milliseconds; /* Between any two events. */
    long failing_call;  /* Counted from 1; 0 for none. */
    CUresult failure;
    CUresult (*interfere)(void); /* Optional: each call that can fail asks this first. */

    _Atomic long calls, outstanding, trims;
    unsigned multiprocessors[16]; /* Of each stream in a green context. */
    int streams, priorities[16];
    size_t pool_limit, pool_threshold;
    char trace[4096]; /* The calls that put work on a stream, such as "in3 record3 wait0". */
} fake_card;

/* Resets it, to a card of compute capability 9.0 that never fails, with CUDA 13.0's driver. */
const akin_driver *fake_driver(void);
extern fake_card fake;
