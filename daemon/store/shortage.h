/* Writes that wait for memory which idle clients hold: the rows of a write that was begun and left,
 * or old rows that only an unread reply still needs. The server closes such a client once it has
 * been idle for long enough. Without one, a write that finds no room fails at once. */
#pragma once

#include "daemon/util/loop_tasks.h"
#include "protocol/error.h"

/* What an open write or a paused read keeps from other writes, and since when it has been idle. */
typedef struct {
    double share; /* Of a limit on memory. */
    double since;
} akin_idle_hold;

/* Start it at zero, and use it for all the attempts of one write. */
typedef struct akin_room_waiter {
    double since; /* When the write first found no room. */
    void (*retry)(struct akin_room_waiter *waiter);
    struct akin_room_waiter *next;
} akin_room_waiter;

typedef struct {
    /* The server's, and optional. Closes a client that has been idle since before that time, if
     * one is due. Returns whether waiting may bring room. */
    bool (*close_idle_client)(void *context, double since);
    void *context;
    size_t sweeps; /* Collections whose old rows are being freed. */
    akin_room_waiter *waiting;
    size_t retries_left;
    akin_loop_task retrying;
} akin_shortage;

/* Has `retry` called in a while. */
void akin_retry_later(akin_shortage *shortage, akin_room_waiter *waiter,
                      void (*retry)(akin_room_waiter *waiter));
/* The same, if `outcome` is a lack of memory that an idle client may end. Returns whether it is. */
bool akin_wait_for_room(akin_shortage *shortage, akin_room_waiter *waiter,
                        const akin_error *outcome, void (*retry)(akin_room_waiter *waiter));
/* Returns whether it was waiting. If so, `retry` is not called. */
bool akin_stop_waiting_for_room(akin_shortage *shortage, const akin_room_waiter *waiter);
/* Has each waiting write try again, in turns with the loop's other work. */
void akin_shortage_retry(akin_shortage *shortage, akin_loop_tasks *loop_tasks);
