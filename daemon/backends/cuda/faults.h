/* Decides what a failure of the driver means, and remembers the one that has ended all GPU work.
 * Any thread may call these. */
#pragma once

#include "daemon/backends/cuda/driver.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const akin_driver *driver;
    atomic_bool *lost;
    pthread_mutex_t lock;
    akin_error fault; /* Valid once *lost is set. */
} akin_faults;

/* Fails if there has been a fault. */
akin_status akin_faults_report(const akin_faults *faults, akin_error *err);
akin_status akin_faults_check(akin_faults *faults, CUresult result, const char *doing,
                              akin_error *err);
/* Checks a call that tracks work in flight. Any failure counts as a fault, because nobody then
 * knows what the card is still doing. */
akin_status akin_faults_require(akin_faults *faults, CUresult result, const char *doing,
                                akin_error *err);
