#pragma once

#include <pthread.h>

/* pthread_create, with a stack that holds the widest row in float64 many times over, whatever the
 * stack limit of the process is. */
static inline int akin_thread_start(pthread_t *thread, void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)4 << 20);
    int error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return error;
}
