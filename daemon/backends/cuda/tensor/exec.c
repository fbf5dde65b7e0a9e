#include "daemon/backends/cuda/staging.h"
#include "daemon/backends/cuda/tensor/toolchain.h"
#include "daemon/backends/cuda/tensor/vendors.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define MULTIPROCESSOR_SLICE ((size_t)1 << 25) /* About 5 ms of an H100's memory bandwidth. */
#define LONGEST_KEPT_SIGNAL ((size_t)1 << 16)  /* A plan's tables may be several times as large. */
#define POLL_SECONDS 2e-3
#define PAGEABLE_PIECE AKIN_MIB /* The driver may hold up others while it stages a copy. */

/* Gives the result of a call to the driver, which counts as a hang if it lasts. Loading code may
 * take long, so that and the vendors' calls go unwatched. */
#define WATCHED(exec, call) (count_wait(exec, CUDA_SUCCESS), count_wait(exec, call))

static CUresult count_wait(akin_cuda_exec *exec, CUresult result) {
    ++*exec->base.waits;
    return result;
}

static akin_status check(akin_cuda_exec *self, CUresult result, const char *doing,
                         akin_error *err) {
    return akin_card_check(self->toolchain->card, result, doing, err);
}

static CUresult await(const akin_cuda_exec *self) {
    AKIN_CUDA_TRY(self->cu->EventRecord(self->finished, self->stream));
    CUresult result;
    double start = akin_now();
    while ((result = self->cu->EventQuery(self->finished)) == CUDA_ERROR_NOT_READY) {
        if (akin_now() - start < POLL_SECONDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
    return result;
}

static akin_status finish(akin_exec *exec, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    if (self->is_capturing)
        return akin_fail(err, AKIN_INTERNAL, "a chain that waits cannot be captured");
    CUresult result = WATCHED(self, await(self));
    return akin_card_require(self->toolchain->card, result, "running a chain of kernels", err);
}

/* Copying a byte over the bus takes as long as reading this many values on the card. */
enum { WORK_FOR_A_BYTE = 16 };

/* A worker may block, so it leaves pageable memory to the driver's own staging. */
static akin_status copy(akin_exec *exec, const akin_copy *whole, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    bool is_pageable = akin_host_side(whole).space == AKIN_SPACE_HOST, in = akin_is_upload(whole);
    if (is_pageable && !in) /* Otherwise the copy would wait inside the driver. */
        AKIN_TRY(finish(exec, err));
    for (size_t at = 0; at < whole->bytes;) {
        akin_copy piece = akin_next_piece(whole, at, is_pageable ? PAGEABLE_PIECE : SIZE_MAX);
        AKIN_TRY(akin_exec_pace(exec, WORK_FOR_A_BYTE * piece.bytes, err));
        CUresult result = WATCHED(self, akin_enqueue_piece(self->cu, &piece, self->stream));
        AKIN_TRY(
            check(self, result, in ? "copying a chain's input" : "copying a chain's result", err));
        at += piece.bytes;
    }
    return AKIN_OK;
}

static akin_status clear(akin_exec *exec, size_t at, size_t bytes, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    return check(self,
                 WATCHED(self, self->cu->MemsetD8Async((CUdeviceptr)(exec->base + at), 0, bytes,
                                                       self->stream)),
                 "clearing a tensor", err);
}

static akin_status mark(akin_exec *exec, size_t number, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    CUevent *event = &self->marks[number];
    if (!*event)
        AKIN_TRY(check(self, self->cu->EventCreate(event, CU_EVENT_DEFAULT), "making events", err));
    return check(self, self->cu->EventRecord(*event, self->stream), "timing a kernel", err);
}

static double seconds_before(akin_exec *exec, size_t number) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    float milliseconds = 0;
    self->cu->EventElapsedTime(&milliseconds, self->marks[number - 1], self->marks[number]);
    return 1e-3 * milliseconds;
}

static CUresult start(akin_cuda_exec *self, CUfunction function, akin_launch_size size,
                      void **arguments) {
    CUlaunchConfig config = {
        (unsigned)size.blocks, 1,    1, (unsigned)size.block, 1, 1, (unsigned)size.shared_bytes,
        self->stream,          NULL, 0};
    self->base.kernels++;
    return WATCHED(self, self->cu->LaunchKernelEx(&config, function, arguments, NULL));
}

static akin_status launch(akin_exec *exec, const char *entry, const void *args, size_t first,
                          size_t end, size_t block, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    akin_known_entry *known = self->entries;
    while (known->name[0] && strcmp(known->name, entry) != 0 &&
           known + 1 < self->entries + AKIN_KNOWN_ENTRIES)
        known++;
    if (strcmp(known->name, entry) != 0) {
        known->name[0] = 0;
        AKIN_TRY(
            akin_cuda_toolchain_find(self->toolchain, entry, &known->function, &known->block, err));
        snprintf(known->name, sizeof known->name, "%s", entry);
    }
    block = block ? block : exec->block ? exec->block : known->block;
    /* The driver reads only as many arguments as the kernel has. */
    void *arguments[] = {&exec->base, (void *)args, &(uint32_t){(uint32_t)first},
                         &(uint32_t){(uint32_t)end}};
    akin_launch_size size = {akin_ceil_div(end - first, block), block, 0};
    return check(self, start(self, known->function, size, arguments), "starting a kernel", err);
}

static akin_status launch_function(akin_exec *exec, const akin_function *function,
                                   akin_launch_size size, void **arguments, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    if (size.block > function->most_threads || size.shared_bytes > function->most_shared_bytes)
        return akin_fail(err, AKIN_LIMIT,
                         "its block would have %zu threads and %zu bytes of shared memory, but its "
                         "code may have %zu and %zu on this card",
                         size.block, size.shared_bytes, function->most_threads,
                         function->most_shared_bytes);
    CUresult result = start(self, function->handle, size, arguments);
    if (akin_cuda_classify(result).status == AKIN_INTERNAL)
        return akin_fail(err, AKIN_LIMIT,
                         "the driver refuses to start its code with %zu threads to a block",
                         size.block);
    AKIN_TRY(check(self, result, "starting a module", err));
    /* Wait for the module now. A later call may load code, which would block behind a module that
     * hangs where the watchdog cannot see it. */
    return self->is_capturing || exec->is_timing ? AKIN_OK : finish(exec, err);
}

static void capture(akin_cuda_exec *self, const akin_repeatable *work, akin_graph *replay) {
    size_t kernels = self->base.kernels, allowance = self->base.allowance;
    if (!akin_graph_begin_capture(self->cu, self->stream))
        return;
    self->is_capturing = true;
    akin_status status = work->start(&self->base, work->context, &(akin_error){0});
    self->is_capturing = false;
    replay->kernels = self->base.kernels - kernels;
    self->base.kernels = kernels;
    self->base.unpaced = self->base.modules = 0;
    self->base.allowance = allowance;
    akin_graph_end_capture(replay, self->cu, self->stream,
                           status == AKIN_OK && !self->are_replays_stale);
}

/* Turns a chain that recurs into a CUDA graph, and launches that in its place. The graph holds the
 * chain's kernels and not its copies, so it serves any request with the same fingerprint for as
 * long as the workspace stays. A chain that pauses is long, and has nothing to gain. */
static akin_status repeat(akin_exec *exec, const akin_repeatable *work, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    if (self->replayed_lease != exec->lease || self->are_replays_stale)
        akin_graphs_clear(&self->replays, self->cu);
    self->are_replays_stale = false;
    self->replayed_lease = exec->lease;
    akin_graph *replay =
        self->uses_graphs
            ? akin_graphs_use(&self->replays, self->cu, work->fingerprint, work->fingerprint_bytes)
            : NULL;
    if (!replay)
        return work->start(exec, work->context, err);

    /* Reset this, so that whether the chain pauses depends on its fingerprint alone. */
    exec->unpaced = 0;
    if (replay->uses == AKIN_USES_FOR_A_GRAPH && !replay->is_unfit)
        capture(self, work, replay);
    if (replay->graph) {
        ++*self->toolchain->graph_launches;
        exec->kernels += replay->kernels;
        return check(self, WATCHED(self, self->cu->GraphLaunch(replay->graph, self->stream)),
                     "replaying a chain", err);
    }
    size_t pauses = exec->pauses;
    akin_status status = work->start(exec, work->context, err);
    replay->is_unfit |= exec->pauses != pauses;
    replay->uses -= status != AKIN_OK;
    return status;
}

static void tidy(akin_exec *exec, size_t bytes) {
    (void)bytes;
    akin_cufft_forget(akin_cuda_exec_of(exec), LONGEST_KEPT_SIGNAL);
}

static void close_exec(akin_exec *exec) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    akin_cuda_toolchain_enter(&self->toolchain->base);
    akin_graphs_clear(&self->replays, self->cu);
    akin_cublas_close(self);
    akin_cudnn_close(self);
    akin_cufft_forget(self, 0);
    for (size_t i = 0; i < AKIN_EXEC_MARKS; i++)
        if (self->marks[i])
            self->cu->EventDestroy(self->marks[i]);
    if (self->finished)
        self->cu->EventDestroy(self->finished);
    free(self);
}

static const akin_exec_ops ops = {
    .copy = copy,
    .clear = clear,
    .finish = finish,
    .mark = mark,
    .seconds_before = seconds_before,
    .repeat = repeat,
    .tidy = tidy,
    .close = close_exec,
    .launch = launch,
    .launch_function = launch_function,
    .gemm = akin_cublas_gemm,
    .conv = akin_cudnn_conv,
    .pool = akin_cudnn_pool,
    .fft = akin_cufft_transform,
};

/* The context stays current on the thread that opens it, which is the one that uses it. */
akin_status akin_cuda_exec_open(akin_toolchain *toolchain, akin_role role, akin_exec **out,
                                akin_error *err) {
    akin_cuda_exec *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run kernels");
    self->toolchain = akin_cuda_toolchain_enter(toolchain);
    const akin_streams *streams = self->toolchain->streams;
    self->base =
        (akin_exec){&ops, .is_gpu = true,
                    .slice = MULTIPROCESSOR_SLICE * (size_t)streams->multiprocessors[role]};
    self->cu = streams->driver;
    self->stream = streams->of[role];
    self->uses_graphs = role == AKIN_ROLE_GRAPH && self->toolchain->uses_graphs;
    CUresult result = self->cu->EventCreate(&self->finished, CU_EVENT_DISABLE_TIMING);
    akin_status status = check(self, result, "making events", err);
    if (status == AKIN_OK)
        *out = &self->base;
    else
        close_exec(&self->base);
    return status;
}
