/* The engine: one thread that drives the back end.
 *
 * Work comes as jobs, each short enough that others can wait for it. A role runs its jobs in
 * order, one at a time, and roles run side by side. Whoever has more to do submits the next job
 * when the last is done, which is what makes long work fair, bounded and easy to abandon. */
#pragma once

#include "daemon/engine/memory.h"

typedef struct akin_engine akin_engine;
typedef struct akin_job akin_job;

typedef struct {
    akin_role role;
    /* Engine thread, when the job's turn comes. The plan may be left empty. */
    akin_status (*plan)(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err);
    /* Engine thread, optional: the plan has started, so later plans will see its effects. */
    void (*started)(akin_job *job);
} akin_job_kind;

struct akin_job {
    const akin_job_kind *kind;
    const atomic_bool *abandoned; /* Optional. If this is set by its turn, the job just fails. */
    void (*done)(akin_job *job);
    akin_error error; /* Its status is AKIN_OK if the job succeeded. */
    akin_job *next;
};

typedef struct {
    atomic_size_t jobs, kernels, copied_bytes, busy_nanoseconds;
} akin_role_work;

typedef struct {
    size_t scratch; /* For searches; 0 to let the engine choose. */
    /* Called on the engine's thread when akin_engine_collect has something to do. */
    void (*wake)(void *context);
    void *context;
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
size_t akin_engine_outstanding(const akin_engine *engine);

const akin_memory *akin_engine_memory(const akin_engine *engine);
const akin_role_work *akin_engine_work(const akin_engine *engine, akin_role role);
