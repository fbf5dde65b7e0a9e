/* An akind for the demo alone, in a temporary folder, whatever else runs on this machine. */
#pragma once

#include "akin.h"

#include <sys/types.h>

typedef struct {
    akin_client *client;
    pid_t pid;
    char folder[80]; /* The path is short, because a socket's path must be. */
} demo_daemon;

/* Runs the akind beside this program. Stop it whether or not this succeeds. */
akin_status demo_daemon_start(demo_daemon *daemon, akin_error *err);
/* Stops the daemon and removes its folder. Accepts a daemon of all zeros. */
void demo_daemon_stop(demo_daemon *daemon);
