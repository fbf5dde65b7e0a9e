/* The engine: one thread that drives the back end.
 *
 * A role runs one plan at a time, and roles run side by side. Whoever has more to do submits the
 * next job when the last is done, which is what makes long work fair, bounded and easy to give up.
 */
#pragma once

#include "daemon/engine/schedule/job.h"

typedef struct akin_engine akin_engine;

typedef struct {
    size_t scratch; /* For searches; 0 to let the engine choose. */
    /* Called on the engine's thread when akin_engine_collect has something to do. */
    void (*wake)(void *context);
    void *context;
    size_t host_limit; /* For rows in host memory. */
} akin_engine_options;

/* The engine borrows the back end. */
akin_status akin_engine_start(akin_backend *backend, const akin_engine_options *options,
                              akin_engine **out, akin_error *err);
/* Once no job is outstanding. Accepts NULL. */
void akin_engine_stop(akin_engine *engine);

/* These belong to one thread, the loop's. A job is on loan from its submission until its `done`
 * runs, exactly once, inside akin_engine_collect. */
void akin_engine_submit(akin_engine *engine, akin_job *job, void (*done)(akin_job *job));
void akin_engine_collect(akin_engine *engine);
/* For how long akin_engine_collect has been running; 0 outside it. */
double akin_engine_collecting_seconds(const akin_engine *engine);
size_t akin_engine_outstanding(const akin_engine *engine);
size_t akin_engine_outstanding_in(const akin_engine *engine, akin_role role);

typedef enum { AKIN_ENGINE_ACTIVE, AKIN_ENGINE_IDLE, AKIN_ENGINE_ASLEEP } akin_engine_state;

akin_engine_state akin_engine_state_of(const akin_engine *engine);
/* After so long without a job, memory that is not in use goes back to the system. 0 for never. */
void akin_engine_sleep_after(akin_engine *engine, size_t seconds);
/* Whether, since the last call, it has seen that rows should leave the card or come back. */
bool akin_engine_asks_to_rebalance(akin_engine *engine);
/* Lets rows pass the back end's memory limit, and the host's, by so many bytes. */
void akin_engine_allow(akin_engine *engine, size_t leeway, size_t host_leeway);

const akin_memory *akin_engine_memory(const akin_engine *engine);
const akin_role_work *akin_engine_work(const akin_engine *engine, akin_role role);
