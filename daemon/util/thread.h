/* Starting threads, and waiting on them. */
#pragma once

#include <math.h>
#include <pthread.h>

/* pthread_create, with the usual stack of 8 MiB whatever the limit of the process is. Kernels keep
 * the widest row there, and compilers count on that size. */
static inline int akin_thread_start(pthread_t *thread, void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)8 << 20);
    int error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return error;
}

/* pthread_cond_wait, up to a time of akin_now, which may be infinite. */
static inline int akin_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double end) {
    if (isinf(end))
        return pthread_cond_wait(condition, lock);
    struct timespec time = {(time_t)end, (long)(1e9 * (end - floor(end)))};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time);
}
