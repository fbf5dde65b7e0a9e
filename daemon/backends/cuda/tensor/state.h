/* The execution context of a GPU: one role's stream, and the state of NVIDIA's libraries on it. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "daemon/backends/toolchain.h"
#include "protocol/common.h"

#include <string.h>

enum { AKIN_KNOWN_ENTRIES = 64, AKIN_REPLAYS = 32, AKIN_FFT_PLANS = 16 };

typedef struct {
    char name[48];
    CUfunction function;
    size_t block;
} akin_known_entry;

typedef struct {
    char *fingerprint;
    size_t fingerprint_bytes, uses, kernels;
    uint64_t last_seen;
    bool is_unfit; /* The chain pauses, or cannot be captured. */
    CUgraphExec graph;
} akin_replay;

typedef struct {
    akin_type type;
    size_t length, batch, work_bytes;
    int handle;
    uint64_t last_used; /* 0 if this slot has no plan. */
} akin_fft_plan;

typedef struct {
    void *handle, *x, *y, *filter, *convolution, *pooling;
} akin_cudnn_state;

typedef struct {
    akin_exec base;
    struct akin_cuda_toolchain *toolchain;
    const akin_driver *cu;
    CUstream stream;
    bool uses_graphs, is_capturing;
    CUevent finished, marks[AKIN_EXEC_MARKS];
    akin_known_entry entries[AKIN_KNOWN_ENTRIES];
    uint64_t clock;

    akin_replay replays[AKIN_REPLAYS];
    uint64_t replayed_lease;
    bool are_replays_stale; /* Something that a graph may use has been destroyed. */

    /* Each is made when it is first needed. */
    void *cublas;
    akin_cudnn_state cudnn;
    akin_fft_plan fft_plans[AKIN_FFT_PLANS];
} akin_cuda_exec;

static inline akin_cuda_exec *akin_cuda_exec_of(akin_exec *exec) {
    return AKIN_CONTAINER(exec, akin_cuda_exec, base);
}

/* Gives the result of a call to the driver, which counts as a hang if it lasts. Loading code may
 * take long, so that and the vendors' calls go unwatched. */
#define AKIN_WATCHED(exec, call) (akin_count_wait(exec, CUDA_SUCCESS), akin_count_wait(exec, call))

static inline CUresult akin_count_wait(akin_cuda_exec *exec, CUresult result) {
    ++*exec->base.waits;
    return result;
}

akin_status akin_cuda_exec_open(akin_toolchain *toolchain, akin_role role, akin_exec **out,
                                akin_error *err);

/* Turns a chain that recurs into a CUDA graph, and launches that in its place. */
akin_status akin_replays_run(akin_exec *exec, const akin_repeatable *work, akin_error *err);
void akin_replays_clear(akin_cuda_exec *exec);
