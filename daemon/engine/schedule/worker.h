/* A thread that runs one role's jobs beside the engine's, so that they may block. */
#pragma once

#include "daemon/engine/schedule/job.h"

#include <pthread.h>
#include <semaphore.h>

typedef struct {
    void (*returned)(void *context); /* Called on that thread, once `is_back` is set. */
    void *context;
    akin_role_work *work;

    atomic_bool is_back;
    bool has_thread;
    pthread_t thread;
    sem_t called;
    akin_job *job;
} akin_role_worker;

/* The thread starts with the first job. */
akin_status akin_role_worker_send(akin_role_worker *worker, akin_job *job, akin_error *err);
/* Once no job is away. */
void akin_role_worker_stop(akin_role_worker *worker);
