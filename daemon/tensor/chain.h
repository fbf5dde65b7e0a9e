/* A chain of kernels, from its steps to its result.
 *
 * Quick chains and long ones have a role each, so that no long one holds up a search's. A chain
 * that is not plainly long starts as a quick one, and starts again if it turns out otherwise. */
#pragma once

#include "daemon/engine/memory/input.h"
#include "daemon/tensor/library.h"

typedef struct {
    akin_var var;
    const void *data; /* NULL for zeros. */
    bool pinned;
} akin_chain_input;

typedef struct {
    akin_var result;
    size_t end;           /* Of its instructions. */
    akin_module_use *use; /* If it runs a module. */
    double seconds;       /* If it has been timed. */
} akin_planned_step;

typedef struct akin_chain_job {
    akin_job job;
    akin_library *library;
    akin_registry *registry;
    akin_program program;
    size_t input_count, step_count;
    akin_chain_input inputs[AKIN_MAX_CHAIN_INPUTS];
    akin_planned_step steps[AKIN_MAX_CHAIN_STEPS];

    /* The caller's choices. */
    akin_output output; /* Optional. */
    size_t timed_runs;
    bool tunes;                        /* It times its one step with each size of block. */
    double trials[AKIN_BLOCK_CHOICES]; /* 0 for a size that the kernel cannot have. */
    void *context;

    void (*done)(struct akin_chain_job *chain);
    akin_background_task building;
    char *workspace;
    uint64_t lease;
    bool is_long;
    double since; /* When it began to be built, and later to run. */
} akin_chain_job;

akin_status akin_chain_job_new(akin_library *library, akin_chain_job **out, akin_error *err);
/* Accepts NULL. */
void akin_chain_job_free(akin_chain_job *chain);

akin_var akin_chain_job_add_input(akin_chain_job *chain, akin_type type, akin_shape shape,
                                  const void *data, bool pinned);
/* `call` has its inputs, which are the chain's or its steps' results, and the given parameters. */
akin_status akin_chain_job_add_step(akin_chain_job *chain, const akin_registered *kernel,
                                    akin_call *call, akin_error *err);
/* A step of its own inputs, which are zeros: a module's example, or a large vector. */
akin_status akin_chain_job_add_example(akin_chain_job *chain, const akin_registered *kernel,
                                       akin_error *err);
/* After the last step. */
akin_status akin_chain_job_check(const akin_chain_job *chain, akin_error *err);

static inline const akin_var *akin_chain_job_result(const akin_chain_job *chain) {
    return &chain->steps[chain->step_count - 1].result;
}

bool akin_chain_job_has_module(const akin_chain_job *chain);

/* Any thread. Fails if it has been withdrawn, or its time is up. */
akin_status akin_chain_job_may_go_on(void *chain, akin_error *err);

/* `done` finds the outcome in job.error. It may be called at once. */
void akin_chain_job_start(akin_chain_job *chain, const akin_requester *requester,
                          void (*done)(akin_chain_job *chain));
