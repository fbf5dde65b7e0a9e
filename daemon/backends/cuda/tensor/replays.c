/* A graph holds a chain's kernels and not its copies, so it serves any request with the same
 * fingerprint for as long as the workspace stays. A chain that pauses is long, and has nothing to
 * gain. */
#include "daemon/backends/cuda/graphs.h"
#include "daemon/backends/cuda/tensor/state.h"
#include "daemon/backends/cuda/tensor/toolchain.h"

#include <stdlib.h>

static void forget(const akin_cuda_exec *self, akin_replay *replay) {
    if (replay->graph)
        self->cu->GraphExecDestroy(replay->graph);
    free(replay->fingerprint);
    *replay = (akin_replay){0};
}

void akin_replays_clear(akin_cuda_exec *exec) {
    for (size_t i = 0; i < AKIN_REPLAYS; i++)
        forget(exec, &exec->replays[i]);
    exec->are_replays_stale = false;
}

/* Returns NULL if there is no memory. */
static akin_replay *find_replay(akin_cuda_exec *self, const akin_repeatable *work) {
    akin_replay *found = NULL, *oldest = self->replays;
    for (akin_replay *next = self->replays; !found && next < self->replays + AKIN_REPLAYS; next++) {
        if (next->fingerprint && next->fingerprint_bytes == work->fingerprint_bytes &&
            memcmp(next->fingerprint, work->fingerprint, work->fingerprint_bytes) == 0)
            found = next;
        oldest = next->last_seen < oldest->last_seen ? next : oldest;
    }
    if (!found) {
        forget(self, found = oldest);
        found->fingerprint = malloc(work->fingerprint_bytes);
        if (!found->fingerprint)
            return NULL;
        memcpy(found->fingerprint, work->fingerprint,
               found->fingerprint_bytes = work->fingerprint_bytes);
    }
    found->last_seen = ++self->clock;
    found->uses++;
    return found;
}

static void capture(akin_cuda_exec *self, const akin_repeatable *work, akin_replay *replay) {
    const akin_driver *cu = self->cu;
    CUgraph graph = NULL;
    size_t kernels = self->base.kernels, allowance = self->base.allowance;
    /* The capture is thread-local, because other threads use the driver at any time. */
    if (cu->StreamBeginCapture(self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) != CUDA_SUCCESS)
        return;
    self->is_capturing = true;
    akin_status status = work->start(&self->base, work->context, &(akin_error){0});
    self->is_capturing = false;
    replay->kernels = self->base.kernels - kernels;
    self->base.kernels = kernels;
    self->base.unpaced = self->base.modules = 0;
    self->base.allowance = allowance;
    if (cu->StreamEndCapture(self->stream, &graph) != CUDA_SUCCESS || status != AKIN_OK ||
        self->are_replays_stale ||
        cu->GraphInstantiateWithFlags(&replay->graph, graph, 0) != CUDA_SUCCESS)
        replay->graph = NULL;
    if (graph)
        cu->GraphDestroy(graph);
}

akin_status akin_replays_run(akin_exec *exec, const akin_repeatable *work, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    if (self->replayed_lease != exec->lease || self->are_replays_stale)
        akin_replays_clear(self);
    self->replayed_lease = exec->lease;
    akin_replay *replay = self->uses_graphs ? find_replay(self, work) : NULL;
    if (!replay)
        return work->start(exec, work->context, err);

    /* Reset this, so that whether the chain pauses depends on its fingerprint alone. */
    exec->unpaced = 0;
    if (replay->uses == AKIN_USES_FOR_A_GRAPH && !replay->is_unfit)
        capture(self, work, replay);
    if (replay->graph) {
        ++*self->toolchain->graph_launches;
        exec->kernels += replay->kernels;
        return akin_faults_check(
            self->toolchain->faults,
            AKIN_WATCHED(self, self->cu->GraphLaunch(replay->graph, self->stream)),
            "replaying a chain", err);
    }
    size_t pauses = exec->pauses;
    akin_status status = work->start(exec, work->context, err);
    replay->is_unfit |= exec->pauses != pauses;
    replay->uses -= status != AKIN_OK;
    return status;
}
