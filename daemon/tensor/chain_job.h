/* The state of one chain. chain.c builds and schedules it, and runner.c executes it. */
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
