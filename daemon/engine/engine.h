/* The engine is one thread that turns jobs into plans and drives the back end.
 *
 * A job (schedule/job.h) is a bounded piece of work, such as one pass of a search. It waits in the
 * queue of its role (schedule/queue.h). A role runs one plan at a time, and roles run side by side.
 * A table (memory/table.h) holds a collection's vectors, and a mask says which of its slots a job
 * may see. memory/ also counts all device memory. search/ and dense/ hold the kinds of jobs that
 * score rows.
 *
 * The loop's thread submits jobs and collects them. In between, a job belongs to the engine's
 * thread, as do all tables and device memory. The engine calls daemon/backends/, and knows nothing
 * of collections, ids or requests.
 *
 * A long request could have been one long job. Instead it submits its next job when the last is
 * done, because a GPU cannot preempt a kernel: short jobs make long work fair, bounded in memory
 * and easy to cancel. */
#pragma once

#include "daemon/engine/schedule/job.h"

typedef struct akin_engine akin_engine;

typedef struct {
    size_t scratch; /* Scratch bytes for searches; 0 lets the engine choose. */
    /* Called on the engine's thread when akin_engine_collect has something to do. */
    void (*wake)(void *context);
    void *context;
    size_t host_limit; /* The most host memory that rows may take. */
} akin_engine_options;

/* The engine borrows the back end. */
akin_status akin_engine_start(akin_backend *backend, const akin_engine_options *options,
                              akin_engine **out, akin_error *err);
/* Call this once no job is outstanding. Accepts NULL. */
void akin_engine_stop(akin_engine *engine);

/* Only the loop's thread may call these. The engine holds a job from its submission until its
 * `done` runs, exactly once, inside akin_engine_collect. */
void akin_engine_submit(akin_engine *engine, akin_job *job, void (*done)(akin_job *job));
void akin_engine_collect(akin_engine *engine);
/* For how long akin_engine_collect has been running; 0 outside it. */
double akin_engine_collecting_seconds(const akin_engine *engine);
size_t akin_engine_outstanding(const akin_engine *engine);

typedef enum { AKIN_ENGINE_ACTIVE, AKIN_ENGINE_IDLE, AKIN_ENGINE_ASLEEP } akin_engine_state;

akin_engine_state akin_engine_state_of(const akin_engine *engine);
/* After this many seconds without a job, unused memory goes back to the system. 0 means never. */
void akin_engine_sleep_after(akin_engine *engine, size_t seconds);
/* Returns whether the engine has found, since the last call, that rows should leave the card or
 * come back. */
bool akin_engine_asks_to_rebalance(akin_engine *engine);
/* Lets rows pass the back end's memory limit, and the host's, by so many bytes. */
void akin_engine_allow(akin_engine *engine, size_t leeway, size_t host_leeway);

const akin_memory *akin_engine_memory(const akin_engine *engine);
const akin_role_work *akin_engine_work(const akin_engine *engine, akin_role role);
