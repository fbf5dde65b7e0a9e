#include "daemon/backends/plan.h"

#include <assert.h>

const akin_role_facts akin_roles[AKIN_ROLE_COUNT] = {
    [AKIN_ROLE_SIMILARITY] = {"similarity", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_HOPFIELD] = {"hopfield", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_EMBEDDING] = {"embedding", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_UPLOAD] = {"upload", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_DOWNLOAD] = {"download", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_GRAPH] = {"graph", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_LIBRARY] = {"library", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_GENERAL] = {"general", AKIN_PRIORITY_LOW},
};

static akin_command *add(akin_plan *plan, akin_command_kind kind, akin_role stream) {
    assert(plan->count < AKIN_PLAN_COMMANDS); /* Only fields make a plan longer. */
    akin_command *command = &plan->commands[plan->count++];
    /* Padding is zeroed too, because back ends compare commands as bytes. */
    memset(command, 0, sizeof *command);
    command->kind = kind;
    command->stream = stream;
    return command;
}

void akin_plan_copy(akin_plan *plan, akin_buffer_ref to, akin_buffer_ref from, size_t bytes) {
    akin_copy copy = {to, from, bytes};
    akin_role copier = akin_is_upload(&copy) ? AKIN_ROLE_UPLOAD : AKIN_ROLE_DOWNLOAD;
    add(plan, AKIN_RUN_COPY, bytes > AKIN_LARGE_COPY ? copier : plan->role)->copy = copy;
}

void akin_plan_prefetch(akin_plan *plan, akin_buffer_ref to, akin_buffer_ref from, size_t bytes) {
    akin_plan_copy(plan, to, from, bytes);
    plan->commands[plan->count - 1].beside = true;
}

akin_kernel_args *akin_plan_kernel(akin_plan *plan, akin_kernel kernel) {
    akin_command *command = add(plan, AKIN_RUN_KERNEL, plan->role);
    command->kernel = kernel;
    return &command->args;
}
