/* Tensor kernels on a CPU. Each execution context has its own threads, so that searches keep
 * theirs. */
#pragma once

#include "daemon/backends/toolchain.h"

typedef struct {
    akin_toolchain base;
    size_t threads;
} akin_cpu_toolchain;

void akin_cpu_toolchain_init(akin_cpu_toolchain *toolchain, size_t threads);
