/* A pool of threads for work that would hold up the loop: reading and writing files, parsing large
 * requests, and slow calls. Tasks of one name run in order, one at a time, so a long sync holds up
 * only its own collection. */
#pragma once

#include "protocol/error.h"

typedef struct akin_workers akin_workers;

typedef struct akin_task {
    akin_status (*run)(struct akin_task *task, akin_error *err); /* On one of the threads. */
    void (*done)(struct akin_task *task); /* Inside akin_workers_collect, exactly once. */
    akin_error error;                     /* Its status is AKIN_OK if the task succeeded. */
    const char *name;
    struct akin_task *next;
} akin_task;

/* `wake` is called on those threads when akin_workers_collect has something to do. */
akin_status akin_workers_start(void (*wake)(void *context), void *context, akin_workers **out,
                               akin_error *err);
/* Call this once no task is outstanding. Accepts NULL. */
void akin_workers_stop(akin_workers *pool);

typedef akin_status akin_task_fn(akin_task *task, akin_error *err);

/* `name` lasts until the task is done. With NULL, the task waits for no other. */
void akin_workers_submit(akin_workers *pool, const char *name, akin_task *task, akin_task_fn *run,
                         void (*done)(akin_task *task));
/* Moves a task that is still waiting ahead of the others. */
void akin_workers_hurry(akin_workers *pool, akin_task *task);
void akin_workers_collect(akin_workers *pool);
/* Asks for one call of `wake` at that time of akin_now, in place of any asked for before. 0 asks
 * for none. */
void akin_workers_wake_at(akin_workers *pool, double time);
size_t akin_workers_outstanding(const akin_workers *pool);
