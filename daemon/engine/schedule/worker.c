#include "daemon/engine/schedule/worker.h"

#include "daemon/util/thread.h"

#include <sched.h>

/* The thread spins this long after a job, in case the client sends another at once. */
#define LINGER_SECONDS 1e-3

static void await_call(akin_role_worker *self) {
    for (double end = akin_now() + LINGER_SECONDS; akin_now() < end; sched_yield())
        if (sem_trywait(&self->called) == 0)
            return;
    while (sem_wait(&self->called) != 0)
        continue;
}

static void *run(void *context) {
    akin_role_worker *self = context;
    pthread_setname_np(pthread_self(), "akin-library");
    for (await_call(self); self->job; await_call(self)) {
        akin_job *job = self->job;
        job->error.status = job->kind->run_on_worker(job, self->work, &job->error);
        self->has_finished = true;
        self->returned(self->context);
    }
    return NULL;
}

akin_status akin_role_worker_send(akin_role_worker *worker, akin_job *job, akin_error *err) {
    if (!worker->has_thread) {
        sem_init(&worker->called, 0, 0);
        if (akin_thread_start(&worker->thread, run, worker) != 0)
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start a thread for kernels");
        worker->has_thread = true;
    }
    worker->job = job;
    sem_post(&worker->called);
    return AKIN_OK;
}

void akin_role_worker_stop(akin_role_worker *worker) {
    if (!worker->has_thread)
        return;
    worker->job = NULL;
    sem_post(&worker->called);
    pthread_join(worker->thread, NULL);
}
