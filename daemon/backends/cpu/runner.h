/* Runs plans on the CPU's threads, in slices of about two milliseconds.
 *
 * The engine polls the roles in turn, and each poll runs one slice. So the roles share the threads
 * as a GPU's streams share the card, and a short search never waits for the end of a long plan.
 * Engine thread only. */
#pragma once

#include "daemon/backends/cpu/pool.h"
#include "daemon/backends/plan.h"
#include "kernels/cpu/isa.h"

/* Set `isa` and `pool`, and zero the rest. */
typedef struct {
    const akin_isa *isa;
    akin_pool *pool;
    unsigned running; /* Bit r: role r has a plan that has not ended. */
    struct akin_cpu_run {
        size_t command, task; /* The next command to run, and its next task. */
        akin_plan plan;
    } runs[AKIN_ROLE_COUNT];
    struct akin_cpu_release *releases;
} akin_cpu_runner;

void akin_cpu_runner_start(akin_cpu_runner *runner, const akin_plan *plan);
/* Returns whether the role's plan has ended. */
bool akin_cpu_runner_poll(akin_cpu_runner *runner, akin_role role);
/* Runs the plans of these roles to their ends. */
void akin_cpu_runner_finish(akin_cpu_runner *runner, unsigned roles);
/* Unmaps the memory, once the plans that have been started no longer need it. */
void akin_cpu_runner_release(akin_cpu_runner *runner, void *memory, size_t bytes);
