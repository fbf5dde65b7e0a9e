/* The event loop. */
#pragma once

#include "daemon/ops/session.h"
#include "daemon/server/listener.h"

#include <signal.h>

typedef struct {
    akin_limits limits;
    size_t scratch, attribute_bytes;
    const char *folder;   /* Of the stored collections: absolute, and locked. */
    const char *fallback; /* Why the back end is not the GPU's, or NULL. */
} akin_server_options;

/* SIGTERM and SIGINT. The caller blocks them before any thread starts, so that one that comes
 * during start-up waits for the loop. */
void akin_stop_signals(sigset_t *signals);

/* Loads the stored collections, and then serves until a stop signal, which gives AKIN_OK, or until
 * the back end is lost. */
akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err);
