/* The queue of writes that wait for memory. An idle client can hold memory in a write that it began
 * and left, or in old rows that only its unread reply still needs. The server closes such a client
 * once it has been idle long enough, and the waiting writes then try again. If there is no such
 * client, a write that runs out of memory fails at once. */
#pragma once

#include "daemon/util/loop_tasks.h"
#include "protocol/error.h"

/* How much memory an open write or a parked read holds, and since when it has been idle. */
typedef struct {
    double share; /* As a fraction of a memory limit. */
    double since;
} akin_idle_hold;

/* Zero it once, and use it for all the attempts of one write. */
typedef struct akin_memory_waiter {
    double since; /* When the write first ran out of memory. */
    void (*retry)(struct akin_memory_waiter *waiter);
    struct akin_memory_waiter *next;
} akin_memory_waiter;

typedef struct {
    /* An optional hook of the server's. It closes a client that has been idle since before `since`,
     * if one is due, and returns whether waiting may free memory. */
    bool (*close_idle_client)(void *context, double since);
    void *context;
    size_t sweeps; /* The number of collections whose dead pages are being freed. */
    akin_memory_waiter *waiting;
    size_t retries_left;
    akin_loop_task retrying;
} akin_memory_waiters;

void akin_retry_later(akin_memory_waiters *memory_waiters, akin_memory_waiter *waiter,
                      void (*retry)(akin_memory_waiter *waiter));
/* Queues the waiter only if `outcome` is a lack of memory that closing an idle client may cure.
 * Returns whether it did. */
bool akin_wait_for_memory(akin_memory_waiters *memory_waiters, akin_memory_waiter *waiter,
                          const akin_error *outcome, void (*retry)(akin_memory_waiter *waiter));
/* Removes the waiter from the queue without calling `retry`. Returns whether it was queued. */
bool akin_stop_waiting_for_memory(akin_memory_waiters *memory_waiters,
                                  const akin_memory_waiter *waiter);
/* Starts a round in which each waiting write tries again, in turns with the loop's other work. */
void akin_memory_waiters_retry(akin_memory_waiters *memory_waiters, akin_loop_tasks *loop_tasks);
