/* A pool of threads that share out numbered tasks. */
#pragma once

#include "protocol/error.h"

typedef struct akin_pool akin_pool;
typedef void akin_task_fn(const void *context, size_t task);

/* `threads` counts the caller of akin_pool_run, who works too. */
akin_status akin_pool_new(size_t threads, akin_pool **out, akin_error *err);
void akin_pool_free(akin_pool *pool);

/* Returns when tasks 0 to count - 1 have all run. One caller at a time. */
void akin_pool_run(akin_pool *pool, size_t count, akin_task_fn *run, const void *context);
/* Runs the tasks from `first` on, but takes up no more once akin_now() has passed the deadline.
 * Returns the first that has not run. */
size_t akin_pool_run_until(akin_pool *pool, size_t first, size_t count, double deadline,
                           akin_task_fn *run, const void *context);
