/* One card, its primary context, and the fault that may end it. */
#pragma once

#include "daemon/backends/cuda/driver.h"

#include <pthread.h>
#include <stdatomic.h>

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
    int shares_addresses; /* Whether registered host memory keeps its address on the card. */
    size_t free_bytes, total_bytes;

    atomic_bool *lost;
    pthread_mutex_t lock;
    akin_error fault; /* Valid once *lost is set. */
} akin_card;

/* Needs `driver` and `lost`, and makes the context current. Close it even after a failure. */
akin_status akin_card_open(akin_card *card, size_t ordinal, akin_error *err);
void akin_card_close(akin_card *card);

/* A fault is a failure that ends all GPU work. Any thread may call these three, of which the first
 * fails if there has been one. */
akin_status akin_card_check_usable(const akin_card *card, akin_error *err);
/* Checks a call's result, and remembers a sticky error as the fault. */
akin_status akin_card_check(akin_card *card, CUresult result, const char *doing, akin_error *err);
/* Checks a call that tracks work in flight. Any failure counts as a fault, because nobody then
 * knows what the card is still doing. */
akin_status akin_card_require(akin_card *card, CUresult result, const char *doing, akin_error *err);
