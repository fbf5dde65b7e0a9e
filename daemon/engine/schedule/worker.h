/* A worker thread runs the jobs of one role, so that they may block without stopping the engine's
 * thread. */
#pragma once

#include "daemon/engine/schedule/job.h"

#include <pthread.h>
#include <semaphore.h>

typedef struct {
    void (*returned)(void *context); /* Called on that thread, once `has_finished` is set. */
    void *context;
    akin_role_work *work;

    atomic_bool has_finished;
    bool has_thread;
    pthread_t thread;
    sem_t called;
    akin_job *job;
} akin_role_worker;

/* The thread starts with the first job. */
akin_status akin_role_worker_send(akin_role_worker *worker, akin_job *job, akin_error *err);
/* Call this once the worker has no job. */
void akin_role_worker_stop(akin_role_worker *worker);
