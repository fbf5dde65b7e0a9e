/* A role's stream, as a bench. */
#pragma once

#include "daemon/backends/cuda/tensor/workshop.h"
#include "protocol/common.h"

#include <string.h>

enum { AKIN_KNOWN_ENTRIES = 64, AKIN_REPLAYS = 32, AKIN_FFT_PLANS = 16 };

typedef struct {
    char name[48];
    CUfunction function;
    size_t block;
} akin_known_entry;

typedef struct {
    char *recipe;
    size_t recipe_bytes, sightings, kernels;
    uint64_t last_seen;
    bool is_unfit; /* It pauses, or cannot be captured. */
    CUgraphExec graph;
} akin_replay;

typedef struct {
    akin_type type;
    size_t length, batch, work_bytes;
    int handle;
    uint64_t last_used; /* 0 if there is none. */
} akin_fft_plan;

typedef struct {
    void *handle, *x, *y, *filter, *convolution, *pooling;
} akin_cudnn_state;

typedef struct {
    akin_bench base;
    akin_cuda_workshop *workshop;
    const akin_driver *cu;
    CUstream stream;
    bool uses_graphs, is_capturing;
    CUevent finished, marks[AKIN_BENCH_MARKS];
    akin_known_entry entries[AKIN_KNOWN_ENTRIES];
    uint64_t clock;

    akin_replay replays[AKIN_REPLAYS];
    uint64_t replayed_lease;
    bool are_replays_stale; /* Something that a graph may use has been destroyed. */

    /* Each is made when it is first needed. */
    void *cublas;
    akin_cudnn_state cudnn;
    akin_fft_plan fft_plans[AKIN_FFT_PLANS];
} akin_cuda_bench;

akin_status akin_cuda_bench_open(akin_workshop *workshop, akin_role role, akin_bench **out,
                                 akin_error *err);

static inline akin_cuda_bench *akin_cuda_bench_of(akin_bench *bench) {
    return AKIN_CONTAINER(bench, akin_cuda_bench, base);
}

/* Gives the result of a call to the driver, which counts as a hang if it lasts. Loading code may
 * take long, so that and the vendors' calls go unwatched. */
#define AKIN_WATCHED(bench, call) \
    (akin_count_wait(bench, CUDA_SUCCESS), akin_count_wait(bench, call))

static inline CUresult akin_count_wait(akin_cuda_bench *bench, CUresult result) {
    ++*bench->base.waits;
    return result;
}

/* A chain that recurs becomes a CUDA graph. */
akin_status akin_replays_run(akin_bench *bench, const akin_repeatable *work, akin_error *err);
void akin_replays_clear(akin_cuda_bench *bench);
