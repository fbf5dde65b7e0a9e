#include "daemon/util/loop_tasks.h"

#include "protocol/common.h"

static void enqueue(akin_loop_tasks *loop_tasks, akin_loop_task *loop_task) {
    loop_task->next = NULL;
    *(loop_tasks->first ? &loop_tasks->last->next : &loop_tasks->first) = loop_task;
    loop_tasks->last = loop_task;
}

void akin_loop_tasks_add(akin_loop_tasks *loop_tasks, akin_loop_task *loop_task,
                         bool (*step)(akin_loop_task *loop_task)) {
    loop_task->step = step;
    enqueue(loop_tasks, loop_task);
    loop_tasks->wake(loop_tasks->context);
}

void akin_loop_tasks_run(akin_loop_tasks *loop_tasks) {
    for (double end = akin_now() + AKIN_TURN_SECONDS; loop_tasks->first && akin_now() < end;) {
        akin_loop_task *loop_task = loop_tasks->first;
        loop_tasks->first = loop_task->next;
        if (loop_task->step(loop_task))
            enqueue(loop_tasks, loop_task);
    }
    if (loop_tasks->first)
        loop_tasks->wake(loop_tasks->context);
}
