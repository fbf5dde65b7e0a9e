#include "daemon/backends/backend.h"

#include "protocol/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

void akin_facts_add(akin_facts *facts, const char *name, const char *format, ...) {
    if (facts->count == AKIN_COUNT(facts->items))
        return;
    akin_fact *fact = &facts->items[facts->count++];
    fact->name = name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fact->text, sizeof fact->text, format, arguments);
    va_end(arguments);
}

/* Returns the back end that runs a command. Copies always belong to the memory's owner. */
static akin_backend *runner_of(akin_backend *backend, const akin_command *command) {
    bool is_missing =
        command->kind == AKIN_RUN_KERNEL && !(backend->supported_kernels >> command->kernel & 1);
    return is_missing ? backend->fallback : backend;
}

/* Cuts the plan into runs of commands for the same back end, and waits for each before the next
 * starts. Waiting here, rather than in later polls, keeps the promises of start(): unpinned sources
 * have been read, and whatever starts later can be ordered after the whole plan. */
static akin_status start_in_parts(akin_backend *backend, const akin_plan *plan, akin_error *err) {
    if (plan->after) /* The CPU cannot wait on the device's streams, but copy() drains them. */
        AKIN_TRY(backend->ops->copy(backend, &(char){0}, "", 0, err));
    for (size_t next = 0; next < plan->count;) {
        akin_backend *runner = runner_of(backend, &plan->commands[next]);
        akin_plan part = {.role = plan->role};
        while (next < plan->count && runner_of(backend, &plan->commands[next]) == runner) {
            part.commands[part.count] = plan->commands[next++];
            part.commands[part.count++].beside = false;
        }
        AKIN_TRY(runner->ops->start(runner, &part, err));
        if (runner == backend && next == plan->count)
            return AKIN_OK;
        for (bool finished = false; !finished;)
            AKIN_TRY(runner->ops->poll(runner, plan->role, &finished, err));
    }
    backend->finished_on_cpu |= 1u << plan->role;
    return AKIN_OK;
}

akin_status akin_backend_start(akin_backend *backend, const akin_plan *plan, akin_error *err) {
    for (size_t i = 0; backend->fallback && i < plan->count; i++)
        if (runner_of(backend, &plan->commands[i]) != backend)
            return start_in_parts(backend, plan, err);
    return backend->ops->start(backend, plan, err);
}

akin_status akin_backend_poll(akin_backend *backend, akin_role role, bool *finished,
                              akin_error *err) {
    if (!(backend->finished_on_cpu >> role & 1))
        return backend->ops->poll(backend, role, finished, err);
    backend->finished_on_cpu &= ~(1u << role);
    *finished = true;
    return AKIN_OK;
}

void akin_backend_close(akin_backend *backend) {
    if (backend->fallback)
        backend->fallback->ops->close(backend->fallback);
    backend->ops->close(backend);
}

akin_buffer_ref akin_backend_pin(akin_backend *backend, void *mapping, size_t bytes) {
    bool is_pinned = backend->ops->pin && backend->ops->pin(backend, mapping, bytes);
    return (akin_buffer_ref){is_pinned ? AKIN_SPACE_PINNED : AKIN_SPACE_HOST, mapping, 0};
}

void akin_backend_unmap(akin_backend *backend, akin_buffer_ref mapping, size_t bytes) {
    if (mapping.space == AKIN_SPACE_PINNED)
        backend->ops->unpin(backend, mapping.handle, bytes);
    if (mapping.handle)
        munmap(mapping.handle, bytes);
}
