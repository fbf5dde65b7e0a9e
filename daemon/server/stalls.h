/* Closes clients that have been idle for limits.stall_seconds, when others need their memory. */
#pragma once

#include "daemon/server/connections.h"

/* Closes clients that leave a frame unfinished or replies unread. Call it when request memory is
 * low. */
void akin_close_stalled(akin_connections *all);

/* The `close_idle_client` of store/memory_waiters.h, whose context is all the connections. */
bool akin_close_idle_holder(void *connections, double since);
