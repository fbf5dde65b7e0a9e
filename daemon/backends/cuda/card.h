/* One card, and its primary context. */
#pragma once

#include "daemon/backends/cuda/driver.h"

enum { AKIN_AMPERE = 80, AKIN_HOPPER = 90 }; /* Compute capabilities. */

typedef struct {
    akin_driver driver;
    CUdevice device;
    CUcontext context;
    char name[96];
    CUuuid uuid;
    int driver_version; /* 13000 for CUDA 13.0. */
    int capability;     /* 90 for 9.0. */
    int multiprocessors;
    int shared_bytes;     /* The most shared memory that a block can have. */
    int float64_slowness; /* How many times slower float64 is than float32. */
    size_t free_bytes, total_bytes;
} akin_card;

/* Fills in all but `driver`, and makes the context current. Close it even after a failure. */
akin_status akin_card_open(akin_card *card, size_t ordinal, akin_error *err);
void akin_card_close(akin_card *card);
