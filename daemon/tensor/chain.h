/* A chain is a list of tensor kernels that one request runs, each on the inputs or on earlier
 * results. chain.c builds and schedules it, and runner.c executes it.
 *
 * Quick chains and long ones have a role each, so that a long chain never delays one that is part
 * of a search. A chain that is not plainly long starts as a quick one, and starts again if it turns
 * out to be long. */
#pragma once

#include "daemon/tensor/library.h"

typedef struct {
    akin_var var;
    akin_buffer_ref values; /* Its handle is NULL for zeros. */
} akin_chain_input;

typedef struct {
    akin_var result;
    size_t end;           /* The index after its last instruction. */
    akin_module_use *use; /* NULL unless the step runs a module. */
    double seconds;       /* Set if the step has been timed. */
} akin_planned_step;

typedef struct akin_chain_job {
    akin_job job;
    akin_library *library;
    akin_registry *registry;
    akin_program program;
    size_t input_count, step_count;
    akin_chain_input inputs[AKIN_MAX_CHAIN_INPUTS];
    akin_planned_step steps[AKIN_MAX_CHAIN_STEPS];

    /* The caller sets this group. */
    akin_buffer_ref output; /* Optional. */
    size_t timed_runs;
    bool tunes;                        /* Time the one step with each block size. */
    double trials[AKIN_BLOCK_CHOICES]; /* 0 for a size that the kernel cannot have. */

    void *context;
    void (*done)(struct akin_chain_job *chain);
    akin_task building;
    char *workspace;
    uint64_t lease;
    bool is_long;
    double since; /* When it began to be built, and later to run. */
} akin_chain_job;

static inline const akin_var *akin_chain_job_result(const akin_chain_job *chain) {
    return &chain->steps[chain->step_count - 1].result;
}

akin_status akin_chain_job_new(akin_library *library, akin_chain_job **out, akin_error *err);
/* Accepts NULL. */
void akin_chain_job_free(akin_chain_job *chain);

akin_var akin_chain_job_add_input(akin_chain_job *chain, akin_type type, akin_shape shape,
                                  akin_buffer_ref values);
/* `call` has its inputs, which are the chain's or its steps' results, and the given parameters. */
akin_status akin_chain_job_add_step(akin_chain_job *chain, const akin_registered *kernel,
                                    akin_call *call, akin_error *err);
/* Adds a step with inputs of its own, all zeros: a module's example, or a large vector. */
akin_status akin_chain_job_add_example(akin_chain_job *chain, const akin_registered *kernel,
                                       akin_error *err);
/* Checks the chain against kernels.memory. Call it after the last step. */
akin_status akin_chain_job_check(const akin_chain_job *chain, akin_error *err);

bool akin_chain_job_has_module(const akin_chain_job *chain);

/* `done` finds the outcome in job.error. It may be called at once. */
void akin_chain_job_start(akin_chain_job *chain, const akin_requester *requester,
                          void (*done)(akin_chain_job *chain), void *context);

akin_status akin_chain_job_run(akin_job *job, akin_role_work *work, akin_error *err);
/* Fails if the chain has been withdrawn, or its time is up. Any thread may call it. */
akin_status akin_chain_job_may_continue(void *chain, akin_error *err);
