/* The event loop, and the daemon's life on it: loading, serving, reloading and stopping. */
#pragma once

#include "daemon/server/access.h"
#include "daemon/server/listener.h"
#include "daemon/server/metrics_file.h"

#include <signal.h>

/* What may change while the daemon runs. */
typedef struct {
    akin_limits limits;
    akin_access access;
    akin_metrics_options metrics;
    akin_kernel_settings kernels;
    size_t sleep_seconds, hang_seconds;
} akin_tuning;

typedef struct {
    akin_tuning tuning;
    size_t scratch, host_limit, attribute_bytes, socket_threads;
    const char *folder;   /* Of the stored collections: absolute, and locked. */
    const char *fallback; /* Why the back end is not the GPU's, or NULL. */
    /* On SIGHUP; not on the loop's thread, and one call at a time. */
    akin_status (*reload)(void *context, akin_tuning *out, akin_error *err);
    void *context;
} akin_server_options;

/* SIGTERM, SIGINT and SIGHUP. The caller blocks them before any thread starts, so that one that
 * comes during start-up waits for the loop. */
void akin_server_signals(sigset_t *signals);

/* Loads the stored collections, and then serves until a stop signal, which gives AKIN_OK, or until
 * the back end is lost. If the back end hangs, this ends the process, with status 1. */
akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err);
