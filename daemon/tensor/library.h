/* The kernel library: the registry, the execution contexts, and the slow work that they need. It
 * belongs to the loop's thread. Its background tasks run one at a time, so they need no locks among
 * themselves, and leave the other threads free. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/tensor/registry.h"

typedef struct {
    akin_backend *backend;
    akin_engine *engine;
    const char *data_folder;
    /* Returns false, and calls nothing, for want of memory. */
    bool (*send_on)(void *context, akin_background_task *background_task);
    void *context;

    akin_registry *registry;           /* The latest, and after it those still in use. */
    akin_exec *execs[AKIN_ROLE_COUNT]; /* Each belongs to its role's thread. */
    akin_background_task *background_tasks, dispatcher; /* The first is under way. */
    atomic_bool stopping;                               /* Chains give up at their next pause. */
    bool has_blamed;
} akin_library;

/* Slow. Once the members down to `context` are set. */
akin_status akin_library_open(akin_library *library, const akin_kernel_settings *settings,
                              akin_error *err);
/* Once it has neither chains nor background tasks. Accepts one that was never opened. */
void akin_library_close(akin_library *library);

void akin_library_send(akin_library *library, akin_background_task *background_task);
/* Ahead of those that wait. */
void akin_library_send_next(akin_library *library, akin_background_task *background_task);

akin_registry *akin_library_hold(akin_library *library);
void akin_library_release(akin_library *library, akin_registry *registry);
/* Takes it over, for the requests that come from now on. */
void akin_library_adopt(akin_library *library, akin_registry *registry);

/* After a fault or a hang: disables the modules that were on the card. */
void akin_library_blame(akin_library *library);
