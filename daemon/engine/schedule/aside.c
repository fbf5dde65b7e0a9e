#include "daemon/engine/schedule/aside.h"

#include "daemon/util/thread.h"

#include <sched.h>

#define LINGER_SECONDS 1e-3 /* In case the client comes straight back. */

static void await_call(akin_aside *self) {
    for (double end = akin_now() + LINGER_SECONDS; akin_now() < end; sched_yield())
        if (sem_trywait(&self->called) == 0)
            return;
    while (sem_wait(&self->called) != 0)
        continue;
}

static void *run(void *context) {
    akin_aside *self = context;
    pthread_setname_np(pthread_self(), "akin-library");
    for (await_call(self); self->job; await_call(self)) {
        akin_job *job = self->job;
        job->error.status = job->kind->run_aside(job, self->work, &job->error);
        self->is_back = true;
        self->returned(self->context);
    }
    return NULL;
}

akin_status akin_aside_send(akin_aside *aside, akin_job *job, akin_error *err) {
    if (!aside->has_thread) {
        sem_init(&aside->called, 0, 0);
        if (akin_thread_start(&aside->thread, run, aside) != 0)
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start a thread for kernels");
        aside->has_thread = true;
    }
    aside->job = job;
    sem_post(&aside->called);
    return AKIN_OK;
}

void akin_aside_stop(akin_aside *aside) {
    if (!aside->has_thread)
        return;
    aside->job = NULL;
    sem_post(&aside->called);
    pthread_join(aside->thread, NULL);
}
