#include "daemon/store/shortage.h"

#include "protocol/common.h"

void akin_retry_later(akin_shortage *shortage, akin_room_waiter *waiter,
                      void (*retry)(akin_room_waiter *waiter)) {
    akin_room_waiter **end = &shortage->waiting;
    while (*end)
        end = &(*end)->next;
    waiter->retry = retry;
    waiter->next = NULL;
    *end = waiter;
}

bool akin_wait_for_room(akin_shortage *shortage, akin_room_waiter *waiter,
                        const akin_error *outcome, void (*retry)(akin_room_waiter *waiter)) {
    if (outcome->status != AKIN_EXHAUSTED || !shortage->close_idle_client)
        return false;
    waiter->since = waiter->since > 0 ? waiter->since : akin_now();
    if (!shortage->close_idle_client(shortage->context, waiter->since))
        return false;
    akin_retry_later(shortage, waiter, retry);
    return true;
}

bool akin_stop_waiting_for_room(akin_shortage *shortage, const akin_room_waiter *waiter) {
    akin_room_waiter **link = &shortage->waiting;
    while (*link && *link != waiter)
        link = &(*link)->next;
    if (!*link)
        return false;
    *link = waiter->next;
    return true;
}

static bool retry_first(akin_loop_task *loop_task) {
    akin_shortage *shortage = AKIN_CONTAINER(loop_task, akin_shortage, retrying);
    akin_room_waiter *first = shortage->waiting;
    if (first) {
        shortage->waiting = first->next;
        first->retry(first);
    }
    return --shortage->retries_left > 0;
}

/* The waiters are counted first, because a write that fails again rejoins the queue and must not
 * get a second turn in this round. */
void akin_shortage_retry(akin_shortage *shortage, akin_loop_tasks *loop_tasks) {
    if (shortage->retries_left || !shortage->waiting)
        return;
    for (const akin_room_waiter *waiter = shortage->waiting; waiter; waiter = waiter->next)
        shortage->retries_left++;
    akin_loop_tasks_add(loop_tasks, &shortage->retrying, retry_first);
}
