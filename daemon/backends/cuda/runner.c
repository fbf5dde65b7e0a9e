#include "daemon/backends/cuda/runner.h"

/* Only searches are short and urgent enough for early launches. A block that starts early keeps
 * other work waiting. */
static bool launches_early(const akin_plan *plan) {
    return plan->role == AKIN_ROLE_SIMILARITY && plan->recurs;
}

/* A small copy has been staged, so a kernel can reach its host side. */
static bool is_copied_by_kernel(const akin_plan *plan, const akin_copy *copy) {
    return launches_early(plan) && copy->bytes && copy->bytes <= AKIN_SMALL_COPY &&
           ((uintptr_t)akin_address(copy->to) | (uintptr_t)akin_address(copy->from)) %
                   AKIN_COPY_ALIGNMENT ==
               0;
}

/* Returns NULL, and leaves `grid` alone, unless the command is a screen that is tuned. A sample
 * takes the form of the screen that follows it, but is no trial. */
static akin_tuned_size *tune(akin_runner *self, const akin_command *command, akin_grid *grid) {
    if (command->kind != AKIN_RUN_KERNEL || command->kernel != AKIN_SCREEN ||
        command->stream != AKIN_ROLE_SIMILARITY)
        return NULL;
    akin_grid forms[AKIN_SCREEN_FORMS];
    size_t count =
        akin_screen_grids(&self->launchers->rules, &command->args.search,
                          (size_t)self->streams->multiprocessors[command->stream], forms);
    akin_tuned_size *size = akin_tuner_find(&self->tuner, &command->args.search, count);
    if (size)
        *grid = forms[size->chosen];
    return command->args.search.estimates ? NULL : size;
}

static CUresult enqueue_kernel(akin_runner *self, const akin_command *command, bool early) {
    CUstream stream = self->streams->of[command->stream];
    akin_grid grid = akin_grid_for(&self->launchers->rules, command,
                                   (size_t)self->streams->multiprocessors[command->stream]);
    akin_tuned_size *size = tune(self, command, &grid);
    if (!akin_tuner_wants_trial(size))
        return akin_launch(self->launchers, &grid, &command->args, stream, early);
    AKIN_CUDA_TRY(akin_tuner_begin_trial(&self->tuner, stream));
    AKIN_CUDA_TRY(akin_launch(self->launchers, &grid, &command->args, stream, false));
    return akin_tuner_end_trial(&self->tuner, size, &command->args.search, stream);
}

static CUresult enqueue_copy_kernel(akin_runner *self, const akin_plan *plan, size_t index,
                                    bool early) {
    const akin_command *command = &plan->commands[index];
    const akin_copy *copy = &command->copy;
    akin_staging_fill(&self->staging[plan->role], plan, index);
    akin_command kernel = {
        AKIN_RUN_KERNEL, command->stream, .kernel = AKIN_COPY_BYTES,
        .args.copy = {akin_address(copy->to), akin_address(copy->from), (uint32_t)copy->bytes}};
    return enqueue_kernel(self, &kernel, early);
}

static CUresult enqueue_commands(akin_runner *self, const akin_plan *plan) {
    akin_role previous = plan->commands[0].stream;
    bool follows_kernel = false;
    for (size_t i = 0; i < plan->count; i++) {
        const akin_command *command = &plan->commands[i];
        if (!command->beside) {
            AKIN_CUDA_TRY(akin_streams_hand_over(self->streams, previous, command->stream));
            previous = command->stream;
        }
        bool early = follows_kernel && launches_early(plan);
        follows_kernel =
            command->kind == AKIN_RUN_KERNEL || is_copied_by_kernel(plan, &command->copy);
        if (command->kind == AKIN_RUN_KERNEL)
            AKIN_CUDA_TRY(enqueue_kernel(self, command, early));
        else if (follows_kernel)
            AKIN_CUDA_TRY(enqueue_copy_kernel(self, plan, i, early));
        else
            AKIN_CUDA_TRY(akin_staging_enqueue(&self->staging[plan->role], self->driver, plan, i,
                                               self->streams->of[command->stream]));
    }
    return CUDA_SUCCESS;
}

/* Returns NULL if the plan must be launched command by command, which is also the way out if no
 * graph can be built. */
static CUgraphExec graph_for(akin_runner *self, const akin_plan *plan) {
    if (!self->uses_graphs || !plan->recurs)
        return NULL;
    for (const akin_command *c = plan->commands; c < plan->commands + plan->count; c++)
        if (c->copy.bytes > AKIN_SMALL_COPY || c->stream != plan->role ||
            akin_tuner_wants_trial(tune(self, c, &(akin_grid){0})))
            return NULL;
    /* Padding that differed between equal commands would only cost a miss. */
    akin_graph *slot = akin_graphs_use(&self->graphs, self->driver, plan->commands,
                                       plan->count * sizeof *plan->commands);
    CUstream stream = self->streams->of[plan->role];
    if (slot && slot->uses == AKIN_USES_FOR_A_GRAPH &&
        akin_graph_begin_capture(self->driver, stream))
        akin_graph_end_capture(slot, self->driver, stream,
                               enqueue_commands(self, plan) == CUDA_SUCCESS);
    return slot ? slot->graph : NULL;
}

static CUresult launch_graph(const akin_runner *self, const akin_plan *plan, CUgraphExec graph) {
    for (size_t i = 0; i < plan->count; i++)
        akin_staging_fill(&self->staging[plan->role], plan, i);
    ++*self->graph_launches;
    return self->driver->GraphLaunch(graph, self->streams->of[plan->role]);
}

CUresult akin_runner_enqueue(akin_runner *runner, const akin_plan *plan) {
    const akin_streams *streams = runner->streams;
    akin_plan *staged = &runner->running[plan->role];
    bool moved;
    AKIN_CUDA_TRY(
        akin_staging_route(&runner->staging[plan->role], runner->driver, plan, staged, &moved));
    if (moved) /* A graph holds on to the allocation, not just to its address. */
        akin_graphs_clear(&runner->graphs, runner->driver);

    for (akin_role other = 0; other < AKIN_ROLE_COUNT; other++)
        if (plan->after >> other & 1)
            AKIN_CUDA_TRY(runner->driver->StreamWaitEvent(streams->of[plan->commands[0].stream],
                                                          streams->finished[other], 0));
    CUgraphExec graph = graph_for(runner, staged);
    return graph ? launch_graph(runner, staged, graph) : enqueue_commands(runner, staged);
}

CUresult akin_runner_mark(const akin_runner *runner, akin_role role) {
    const akin_plan *plan = &runner->running[role];
    akin_role last = plan->commands[plan->count - 1].stream;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->commands[i].beside)
            AKIN_CUDA_TRY(akin_streams_hand_over(runner->streams, plan->commands[i].stream, last));
    return runner->driver->EventRecord(runner->streams->finished[role], runner->streams->of[last]);
}

CUresult akin_runner_poll(akin_runner *runner, akin_role role) {
    AKIN_CUDA_TRY(runner->driver->EventQuery(runner->streams->finished[role]));
    akin_staging_deliver(&runner->staging[role], &runner->running[role]);
    return role == AKIN_ROLE_SIMILARITY ? akin_tuner_record_trial(&runner->tuner) : CUDA_SUCCESS;
}

void akin_runner_close(akin_runner *runner) {
    akin_tuner_close(&runner->tuner);
    akin_graphs_clear(&runner->graphs, runner->driver);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_staging_close(&runner->staging[role], runner->driver);
}
