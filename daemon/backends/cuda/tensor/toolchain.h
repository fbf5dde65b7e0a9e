/* The toolchain of a GPU: it loads the built-in tensor kernels, and compiles and loads operators'
 * modules. */
#pragma once

#include "daemon/backends/cuda/module.h"
#include "daemon/backends/cuda/streams.h"
#include "daemon/backends/toolchain.h"

struct akin_function {
    akin_module module;
    CUfunction handle;
    size_t most_threads, most_shared_bytes;
};

typedef struct akin_cuda_toolchain {
    akin_toolchain base;
    akin_card *card;
    const akin_streams *streams;
    bool uses_graphs, only_ptx;
    atomic_size_t *graph_launches;

    pthread_mutex_t lock; /* Guards `modules`, which are loaded on first use. */
    akin_module modules[AKIN_MODULE_COUNT];
} akin_cuda_toolchain;

/* Call this once the card is open and the members above `lock` are set. */
void akin_cuda_toolchain_init(akin_cuda_toolchain *toolchain);
void akin_cuda_toolchain_close(akin_cuda_toolchain *toolchain);

/* Makes the context current. */
akin_cuda_toolchain *akin_cuda_toolchain_enter(akin_toolchain *base);
/* Gives a built-in entry, and the block size that fills the card best with it. */
akin_status akin_cuda_toolchain_find(akin_cuda_toolchain *toolchain, const char *entry,
                                     CUfunction *out, size_t *block, akin_error *err);
