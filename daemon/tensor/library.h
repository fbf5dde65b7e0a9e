/* The kernel library runs chains of named tensor kernels and operators' modules. Searches do not
 * need it.
 *
 * A registry (registry.h) lists every kernel as of one start or reload. A chain (chain.h) is
 * planned on the loop's thread into a program, and submitted to the engine, which lends it a
 * workspace. A role's worker thread then runs it on an execution context (runner.c). A module
 * (module.h) is an operator's GPU code with its manifest; cache.h keeps what has been compiled.
 *
 * The library belongs to the loop's thread. Slow work, such as compiling, goes to worker tasks.
 * Those run one at a time, so they need no locks among themselves and leave the other threads free.
 * This folder calls the engine, the back end's toolchain and kernels/tensor.
 *
 * Chains could have been plans on the engine's thread. But vendors' libraries block, for seconds
 * when they are first loaded, and searches must not wait for that. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/tensor/registry.h"

typedef struct akin_library {
    akin_backend *backend;
    akin_engine *engine;
    const char *data_folder;
    akin_workers *workers;

    /* The latest registry, linked to the older ones that are still in use. */
    akin_registry *registry;
    akin_exec *execs[AKIN_ROLE_COUNT]; /* Each belongs to its role's thread. */
    atomic_bool stopping;              /* Chains give up at their next pause. */
    bool has_disabled_modules;
} akin_library;

/* Slow. Call it once the members down to `workers` are set. */
akin_status akin_library_open(akin_library *library, const akin_kernel_settings *settings,
                              akin_error *err);
/* Call this once no chain or task is left. Accepts a library that was never opened. */
void akin_library_close(akin_library *library);

static inline void akin_library_submit(akin_library *library, akin_task *task, akin_task_fn *run,
                                       void (*done)(akin_task *task)) {
    akin_workers_submit(library->workers, "library", task, run, done);
}

akin_registry *akin_library_hold(akin_library *library);
void akin_library_release(akin_library *library, akin_registry *registry);
/* Takes over a new registry, for the requests that come from now on. */
void akin_library_adopt(akin_library *library, akin_registry *registry);

/* Disables the modules that were running on the card. Call it after a fault or a hang. */
void akin_library_disable_running_modules(akin_library *library);
