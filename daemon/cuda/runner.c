#include "daemon/cuda/runner.h"

#include "daemon/cuda/pinning.h"
#include "protocol/common.h"

/* The card fetches one chunk while the next is being staged. */
#define STAGING_CHUNK AKIN_MIB

static CUresult enqueue_copy(const akin_runner *self, const akin_plan *plan, size_t index,
                             CUstream stream) {
    const akin_staging *staging = &self->staging[plan->role];
    const akin_copy *copy = &plan->commands[index].copy;
    bool in = plan->commands[index].kind == AKIN_COPY_IN;
    for (size_t at = 0, bytes; at < copy->bytes; at += bytes) {
        char *to = (char *)copy->to + at;
        const char *from = (const char *)copy->from + at;
        bytes = staging->relays[index].bytes
                    ? akin_min(in ? STAGING_CHUNK : SIZE_MAX, copy->bytes - at)
                    : akin_first_piece(in ? from : to, copy->bytes - at);
        if (in)
            akin_staging_fill(staging, index, at, bytes);
        AKIN_CUDA_TRY(in ? self->driver->MemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream)
                         : self->driver->MemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult enqueue_commands(const akin_runner *self, const akin_plan *plan) {
    akin_role previous = plan->commands[0].stream;
    for (size_t i = 0; i < plan->count; i++) {
        const akin_command *command = &plan->commands[i];
        CUstream stream = self->streams->of[command->stream];
        if (!command->beside) {
            AKIN_CUDA_TRY(akin_streams_hand_over(self->streams, previous, command->stream));
            previous = command->stream;
        }
        if (command->kind == AKIN_RUN_KERNEL)
            AKIN_CUDA_TRY(akin_launch(self->launchers, command, stream,
                                      (size_t)self->streams->multiprocessors[command->stream]));
        else
            AKIN_CUDA_TRY(enqueue_copy(self, plan, i, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult build_graph(const akin_runner *self, const akin_plan *plan, CUgraphExec *out) {
    const akin_driver *cu = self->driver;
    CUstream stream = self->streams->of[plan->role];
    CUgraph graph = NULL;
    /* Thread-local, because other threads pin memory at any time. */
    AKIN_CUDA_TRY(cu->StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CUresult result = enqueue_commands(self, plan);
    CUresult ended = cu->StreamEndCapture(stream, &graph);
    result = result == CUDA_SUCCESS ? ended : result;
    if (result == CUDA_SUCCESS)
        result = cu->GraphInstantiateWithFlags(out, graph, 0);
    if (graph)
        cu->GraphDestroy(graph);
    return result;
}

/* NULL if the plan is to be launched command by command, as it can be if no graph can be built. */
static CUgraphExec graph_for(akin_runner *self, const akin_plan *plan) {
    bool small = true;
    for (size_t i = 0; i < plan->count; i++)
        small &= plan->commands[i].copy.bytes <= AKIN_SMALL_COPY &&
                 plan->commands[i].stream == plan->role;
    if (!self->uses_graphs || !plan->recurs || !small)
        return NULL;
    akin_graph *slot = akin_graphs_sight(&self->graphs, self->driver, plan);
    if (slot->sightings == AKIN_SIGHTINGS_FOR_A_GRAPH &&
        build_graph(self, plan, &slot->graph) != CUDA_SUCCESS)
        slot->graph = NULL;
    return slot->graph;
}

static CUresult launch_graph(const akin_runner *self, const akin_plan *plan, CUgraphExec graph) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->commands[i].kind == AKIN_COPY_IN)
            akin_staging_fill(&self->staging[plan->role], i, 0, plan->commands[i].copy.bytes);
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

CUresult akin_runner_poll(const akin_runner *runner, akin_role role) {
    AKIN_CUDA_TRY(runner->driver->EventQuery(runner->streams->finished[role]));
    akin_staging_deliver(&runner->staging[role], &runner->running[role]);
    return CUDA_SUCCESS;
}

void akin_runner_close(akin_runner *runner) {
    akin_graphs_clear(&runner->graphs, runner->driver);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_staging_close(&runner->staging[role], runner->driver);
}
