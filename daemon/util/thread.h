#pragma once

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
