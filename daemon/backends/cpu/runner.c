#include "daemon/backends/cpu/runner.h"

#include "daemon/backends/cpu/pages.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <sys/mman.h>

#define SLICE_SECONDS 0.002

typedef struct akin_cpu_run plan_run;

typedef struct akin_cpu_release {
    struct akin_cpu_release *next;
    void *memory;
    size_t bytes;
    unsigned awaited; /* The roles whose plans may still use the memory. */
} release;

typedef struct {
    const akin_isa *isa;
    const akin_command *command;
} launch;

static void run_task(const void *context, size_t task) {
    const launch *l = context;
    akin_cpu_stages[l->command->kernel]->run(l->isa, &l->command->args, task);
}

/* Runs the commands before `end`. Returns false if the deadline comes first. */
static bool run_commands(const akin_cpu_runner *self, plan_run *run, size_t end, double deadline) {
    for (; run->command < end; run->command++, run->task = 0) {
        const akin_command *command = &run->plan.commands[run->command];
        if (command->kind != AKIN_RUN_KERNEL) {
            akin_copy_by_host(command->copy);
            continue;
        }
        if (command->kernel == AKIN_STORE_ROWS && run->task == 0)
            akin_pages_expect_rows(&command->args.store);
        size_t tasks = akin_cpu_stages[command->kernel]->tasks(&command->args);
        run->task = akin_pool_run_until(self->pool, run->task, tasks, deadline, run_task,
                                        &(launch){self->isa, command});
        if (run->task < tasks)
            return false;
    }
    return true;
}

static void end_plan(akin_cpu_runner *self, akin_role role) {
    self->running &= ~(1u << role);
    for (release **link = &self->releases, *due; (due = *link);) {
        due->awaited &= self->running;
        if (due->awaited) {
            link = &due->next;
            continue;
        }
        *link = due->next;
        munmap(due->memory, due->bytes);
        free(due);
    }
}

static bool go_on(akin_cpu_runner *self, akin_role role, double deadline) {
    plan_run *run = &self->runs[role];
    if (self->running >> role & 1 && run_commands(self, run, run->plan.count, deadline))
        end_plan(self, role);
    return !(self->running >> role & 1);
}

void akin_cpu_runner_start(akin_cpu_runner *runner, const akin_plan *plan) {
    akin_cpu_runner_finish(runner, plan->after);
    plan_run *run = &runner->runs[plan->role];
    run->command = run->task = 0;
    memcpy(&run->plan, plan, offsetof(akin_plan, commands) + plan->count * sizeof(akin_command));
    runner->running |= 1u << plan->role;
    /* Copies run now, because their sources may change once the plan has started. */
    size_t end = plan->count;
    while (end && !akin_is_upload(&plan->commands[end - 1].copy))
        end--;
    run_commands(runner, run, end, INFINITY);
}

bool akin_cpu_runner_poll(akin_cpu_runner *runner, akin_role role) {
    return go_on(runner, role, akin_now() + SLICE_SECONDS);
}

void akin_cpu_runner_finish(akin_cpu_runner *runner, unsigned roles) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (roles >> role & 1)
            go_on(runner, role, INFINITY);
}

void akin_cpu_runner_release(akin_cpu_runner *runner, void *memory, size_t bytes) {
    release *later = runner->running ? malloc(sizeof *later) : NULL;
    if (later) {
        *later = (release){runner->releases, memory, bytes, runner->running};
        runner->releases = later;
        return;
    }
    akin_cpu_runner_finish(runner, runner->running);
    munmap(memory, bytes);
}
