/* daemon/util/ has the small tools that any part of the daemon may use. They know nothing of
 * requests, collections or devices, and call only protocol/ and the system.
 *
 * The loop's thread owns nearly all state and must never be held up, so long work takes one of two
 * forms. A loop task (this file) stays on the loop and runs in small steps, between which the loop
 * looks at its sockets. It suits work on the loop's own data, such as applying a large
 * write. A worker task (workers.h) runs on a pool's thread, and suits files, parsing and slow calls
 * such as compiling a module. Its `done` runs on the loop again.
 *
 * account.h counts request memory, pool.h shares a loop's iterations among threads, free_list.h
 * keeps small blocks for reuse, and histogram.h, host.h, ini.h, log.h and prefetch.h each serve
 * what their name says. Accounts and the log may be used by any thread.
 *
 * Running all long work on workers was turned down: the loop's data would then need locks, which
 * every small request would pay for. */
#pragma once

#include <stdbool.h>

#define AKIN_TURN_SECONDS 0.00025

typedef struct akin_loop_task {
    bool (*step)(struct akin_loop_task *loop_task);
    struct akin_loop_task *next;
} akin_loop_task;

typedef struct {
    akin_loop_task *first, *last;
    void (*wake)(void *context); /* Asks for a call of akin_loop_tasks_run. */
    void *context;
} akin_loop_tasks;

/* `step` returns whether there is more to do. One that returns false may have freed its loop task,
 * or added it anew. */
void akin_loop_tasks_add(akin_loop_tasks *loop_tasks, akin_loop_task *loop_task,
                         bool (*step)(akin_loop_task *loop_task));
void akin_loop_tasks_run(akin_loop_tasks *loop_tasks);
