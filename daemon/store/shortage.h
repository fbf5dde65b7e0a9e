/* Writes that wait for memory which idle clients hold: the rows of a write that was begun and left,
 * or old rows that only an unread reply still needs. The server closes such a client once it has
 * been idle for long enough. Without one, a write that finds no room fails at once. */
#pragma once

#include "protocol/error.h"

/* What an open write or a paused read keeps from other writes, and since when it has been idle. */
typedef struct {
    size_t rows; /* 0 if it keeps nothing. */
    double since;
} akin_idle_hold;

/* Start it at zero, and use it for all the attempts of one write. */
typedef struct akin_room_waiter {
    double since; /* When the write first found no room. */
    void (*retry)(struct akin_room_waiter *waiter);
    struct akin_room_waiter *next;
} akin_room_waiter;

typedef struct {
    /* The server's, and optional. Whether a client that has been idle since before then has given
     * memory up, or is going to. */
    bool (*reclaim)(void *context, double since);
    void *context;
    akin_room_waiter *waiting;
} akin_shortage;

/* Returns true if `outcome` is a lack of memory that may pass. `retry` is then called later. */
bool akin_wait_for_room(akin_shortage *shortage, akin_room_waiter *waiter,
                        const akin_error *outcome, void (*retry)(akin_room_waiter *waiter));
/* Returns whether it was waiting. If so, `retry` is not called. */
bool akin_stop_waiting_for_room(akin_shortage *shortage, const akin_room_waiter *waiter);
/* Has each waiting write try again. */
void akin_shortage_retry(akin_shortage *shortage);
