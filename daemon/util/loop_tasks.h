/* Long work that belongs to the loop's thread, such as filtering or applying a large write. Loop
 * tasks take turns in small steps, and the loop looks at its sockets in between. */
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
