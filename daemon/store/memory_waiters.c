#include "daemon/store/memory_waiters.h"

#include "protocol/common.h"

void akin_retry_later(akin_memory_waiters *memory_waiters, akin_memory_waiter *waiter,
                      void (*retry)(akin_memory_waiter *waiter)) {
    akin_memory_waiter **end = &memory_waiters->waiting;
    while (*end)
        end = &(*end)->next;
    waiter->retry = retry;
    waiter->next = NULL;
    *end = waiter;
}

bool akin_wait_for_memory(akin_memory_waiters *memory_waiters, akin_memory_waiter *waiter,
                          const akin_error *outcome, void (*retry)(akin_memory_waiter *waiter)) {
    if (outcome->status != AKIN_EXHAUSTED || !memory_waiters->close_idle_client)
        return false;
    waiter->since = waiter->since > 0 ? waiter->since : akin_now();
    if (!memory_waiters->close_idle_client(memory_waiters->context, waiter->since))
        return false;
    akin_retry_later(memory_waiters, waiter, retry);
    return true;
}

bool akin_stop_waiting_for_memory(akin_memory_waiters *memory_waiters,
                                  const akin_memory_waiter *waiter) {
    akin_memory_waiter **link = &memory_waiters->waiting;
    while (*link && *link != waiter)
        link = &(*link)->next;
    if (!*link)
        return false;
    *link = waiter->next;
    return true;
}

static bool retry_first(akin_loop_task *loop_task) {
    akin_memory_waiters *memory_waiters = AKIN_CONTAINER(loop_task, akin_memory_waiters, retrying);
    akin_memory_waiter *first = memory_waiters->waiting;
    if (first) {
        memory_waiters->waiting = first->next;
        first->retry(first);
    }
    return --memory_waiters->retries_left > 0;
}

/* The waiters are counted first, because a write that fails again rejoins the queue and must not
 * get a second turn in this round. */
void akin_memory_waiters_retry(akin_memory_waiters *memory_waiters, akin_loop_tasks *loop_tasks) {
    if (memory_waiters->retries_left || !memory_waiters->waiting)
        return;
    for (const akin_memory_waiter *waiter = memory_waiters->waiting; waiter; waiter = waiter->next)
        memory_waiters->retries_left++;
    akin_loop_tasks_add(loop_tasks, &memory_waiters->retrying, retry_first);
}
