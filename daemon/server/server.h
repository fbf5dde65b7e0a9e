/* daemon/server/ owns the sockets and the event loop, and with them the daemon's phases: loading,
 * serving, reloading and stopping.
 *
 * A listener (listener.h) accepts clients. Each gets an akin_connection (connection.h), whose inbox
 * cuts the stream into frames and whose outbox holds replies until the client reads them. The
 * connection hands frames to its akin_session in daemon/request/, and is that session's
 * akin_transport, so no layer below knows of sockets. watch.h runs what the clock decides, and
 * access.h decides who may write.
 *
 * One thread runs the libuv loop and owns all of this. I/O threads only make the read and send
 * calls of a burst, and the loop waits for them before it polls again. The server may call any
 * layer below it.
 *
 * A thread for each client was turned down. With one loop, the catalog and the budgets need no
 * locks, and searches from many clients meet in one place, where they can share a pass. */
#pragma once

#include "daemon/server/access.h"
#include "daemon/server/listener.h"
#include "daemon/server/metrics_file.h"
#include "daemon/tensor/settings.h"

#include <signal.h>

typedef struct {
    akin_limits limits;
    akin_access access;
    akin_metrics_options metrics;
    akin_kernel_settings kernels;
    size_t sleep_seconds, hang_seconds, slow_ms;
} akin_reloadable;

typedef struct {
    akin_reloadable reloadable;
    size_t scratch, host_limit, attribute_bytes, socket_threads;
    const char *folder;   /* The data folder: absolute, and locked. */
    const char *fallback; /* Why the back end is not the GPU's, or NULL. */
    /* Reads the settings again on SIGHUP. It runs off the loop, one call at a time. */
    akin_status (*reload)(akin_reloadable *out, akin_error *err);
} akin_server_options;

/* Fills the set with SIGTERM, SIGINT and SIGHUP. The caller blocks them before any thread starts,
 * so that one that comes during start-up waits for the loop. */
void akin_server_signals(sigset_t *signals);

/* Loads the stored collections, and then serves until a stop signal, which gives AKIN_OK, or until
 * the back end is lost. If the back end hangs, this ends the process, with status 1. */
akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err);
