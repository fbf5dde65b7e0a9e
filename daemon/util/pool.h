/* A pool of threads that share out numbered tasks with a caller who waits for them all. */
#pragma once

#include "protocol/error.h"

typedef struct akin_pool akin_pool;
typedef void akin_pool_task(const void *context, size_t task);

typedef struct {
    const char *thread_name;
    const char *setting;   /* What messages name as the number of threads. */
    double linger_seconds; /* How long a thread spins for more work before it sleeps. */
} akin_pool_kind;

/* `threads` counts the caller of akin_pool_run, who works too. */
akin_status akin_pool_new(const akin_pool_kind *kind, size_t threads, akin_pool **out,
                          akin_error *err);
void akin_pool_free(akin_pool *pool);

/* Returns when tasks 0 to count - 1 have all run. One caller at a time. */
void akin_pool_run(akin_pool *pool, size_t count, akin_pool_task *run, const void *context);
/* Runs the tasks from `first` on, but takes up no more once akin_now() has passed the deadline.
 * Returns the first that has not run. */
size_t akin_pool_run_until(akin_pool *pool, size_t first, size_t count, double deadline,
                           akin_pool_task *run, const void *context);

/* akin_pool_run in steps, for a caller that has other work meanwhile, or makes its tasks as it
 * goes. A round begins with no tasks. An offer lets the other threads run those below `count`,
 * which may only rise. */
void akin_pool_begin(akin_pool *pool, akin_pool_task *run, const void *context);
void akin_pool_offer(akin_pool *pool, size_t count);
/* Runs the first of the offered tasks that no thread has taken. Returns false if there is none. */
bool akin_pool_run_one(akin_pool *pool);
/* Returns when all that were offered have run. It may be called again. */
void akin_pool_finish(akin_pool *pool);
