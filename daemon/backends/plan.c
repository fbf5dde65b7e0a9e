#include "daemon/backends/plan.h"

#include "protocol/common.h"

#include <assert.h>

static const struct {
    const char *name;
    akin_priority priority;
} roles[AKIN_ROLE_COUNT] = {
    [AKIN_ROLE_SIMILARITY] = {"similarity", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_HOPFIELD] = {"hopfield", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_EMBEDDING] = {"embedding", AKIN_PRIORITY_HIGH},
    [AKIN_ROLE_UPLOAD] = {"upload", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_DOWNLOAD] = {"download", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_GRAPH] = {"graph", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_LIBRARY] = {"library", AKIN_PRIORITY_NORMAL},
    [AKIN_ROLE_GENERAL] = {"general", AKIN_PRIORITY_LOW},
};

const char *akin_role_name(akin_role role) {
    return roles[role].name;
}

akin_priority akin_role_priority(akin_role role) {
    return roles[role].priority;
}

const char *akin_priority_name(akin_priority priority) {
    static const char *const names[] = {"low", "normal", "high"};
    return names[priority];
}

static akin_command *add(akin_plan *plan, akin_command_kind kind, akin_role stream) {
    assert(plan->count < AKIN_PLAN_COMMANDS); /* Only fields make a plan longer. */
    akin_command *command = &plan->commands[plan->count++];
    /* Padding is zeroed too, because back ends compare commands as bytes. */
    memset(command, 0, sizeof *command);
    command->kind = kind;
    command->stream = stream;
    return command;
}

static akin_command *add_copy(akin_plan *plan, akin_command_kind kind, void *to, const void *from,
                              size_t bytes, bool pinned) {
    akin_role copier = kind == AKIN_COPY_IN ? AKIN_ROLE_UPLOAD : AKIN_ROLE_DOWNLOAD;
    akin_command *command = add(plan, kind, bytes > AKIN_LARGE_COPY ? copier : plan->role);
    command->copy.to = to;
    command->copy.from = from;
    command->copy.bytes = bytes;
    command->copy.pinned = pinned;
    return command;
}

void akin_plan_copy_in(akin_plan *plan, void *to, const void *from, size_t bytes, bool pinned) {
    add_copy(plan, AKIN_COPY_IN, to, from, bytes, pinned);
}

void akin_plan_copy_out(akin_plan *plan, void *to, const void *from, size_t bytes, bool pinned) {
    add_copy(plan, AKIN_COPY_OUT, to, from, bytes, pinned);
}

void akin_plan_prefetch(akin_plan *plan, void *to, const void *from, size_t bytes) {
    add_copy(plan, AKIN_COPY_IN, to, from, bytes, true)->beside = true;
}

akin_kernel_args *akin_plan_kernel(akin_plan *plan, akin_kernel kernel) {
    akin_command *command = add(plan, AKIN_RUN_KERNEL, plan->role);
    command->kernel = kernel;
    return &command->args;
}
