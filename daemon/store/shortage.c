#include "daemon/store/shortage.h"

#include "protocol/common.h"

bool akin_wait_for_room(akin_shortage *shortage, akin_room_waiter *waiter,
                        const akin_error *outcome, void (*retry)(akin_room_waiter *waiter)) {
    if (outcome->status != AKIN_EXHAUSTED || !shortage->reclaim)
        return false;
    waiter->since = waiter->since > 0 ? waiter->since : akin_now();
    if (!shortage->reclaim(shortage->context, waiter->since))
        return false;
    akin_room_waiter **end = &shortage->waiting;
    while (*end)
        end = &(*end)->next;
    waiter->retry = retry;
    waiter->next = NULL;
    *end = waiter;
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

/* A write that fails again joins the end of the list, and must not have a second turn now. */
void akin_shortage_retry(akin_shortage *shortage) {
    size_t turns = 0;
    for (const akin_room_waiter *waiter = shortage->waiting; waiter; waiter = waiter->next)
        turns++;
    for (; turns && shortage->waiting; turns--) {
        akin_room_waiter *first = shortage->waiting;
        shortage->waiting = first->next;
        first->retry(first);
    }
}
