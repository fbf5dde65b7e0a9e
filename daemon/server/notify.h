/* Notifications to systemd. They do nothing when the daemon runs without it. */
#pragma once

#include "daemon/request/service.h"

/* Asks for some more time to start or to stop. */
void akin_notify_working(const char *what);
void akin_notify_ready(const akin_service *service);
void akin_notify_reloading(void);
void akin_notify_stopping(const char *why);

/* How long the watchdog waits for akin_notify_alive, or 0 if there is none. */
double akin_watchdog_seconds(void);
void akin_notify_alive(const akin_service *service);
