/* The execution context of a GPU: one role's stream, and the state of NVIDIA's libraries on it. */
#pragma once

#include "daemon/backends/cuda/graphs.h"
#include "daemon/backends/toolchain.h"
#include "protocol/common.h"

enum { AKIN_KNOWN_ENTRIES = 64, AKIN_FFT_PLANS = 16 };

typedef struct {
    char name[48];
    CUfunction function;
    size_t block;
} akin_known_entry;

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

    akin_graphs replays;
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

akin_status akin_cuda_exec_open(akin_toolchain *toolchain, akin_role role, akin_exec **out,
                                akin_error *err);
