/* What the clock decides: deadlines, stalled clients, a hung device and systemd's watchdog. While
 * there is nothing to watch, only the watchdog wakes the loop. */
#pragma once

#include "daemon/server/connections.h"
#include "daemon/server/trimming.h"

typedef struct akin_watch {
    akin_connections *connections;
    size_t hang_seconds; /* 0 if a job may take any time. */
    /* Called at every tick once the device has hung. */
    void (*hung)(struct akin_watch *watch);
    const char *waiting_for; /* While starting or stopping: what systemd is waiting for. */

    uv_prepare_t before_poll;
    uv_timer_t deadline, tick, heartbeat;
    double deadline_set, watchdog_seconds;
    struct {
        size_t jobs, ticks; /* The count of jobs at the last tick, and ticks without a change. */
    } roles[AKIN_ROLE_COUNT];
    bool has_hung;
    akin_trimmer trimmer;
} akin_watch;

/* Call this once the service's resources are open. Closing the loop's handles ends the watch. */
void akin_watch_start(akin_watch *watch);

/* Tells systemd, if it runs the daemon, some news such as "READY=1" and a line of status. */
void akin_notify_with_status(const char *news, const akin_service *service);
