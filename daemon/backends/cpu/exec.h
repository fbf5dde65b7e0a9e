/* Tensor kernels on a CPU. Each execution context has its own threads, so that searches keep
 * theirs. */
#pragma once

#include "daemon/backends/toolchain.h"
#include "daemon/util/pool.h"

extern const akin_pool_kind akin_cpu_pool;

typedef struct {
    akin_toolchain base;
    size_t threads;
} akin_cpu_toolchain;

void akin_cpu_toolchain_init(akin_cpu_toolchain *toolchain, size_t threads);

/* The optional libraries. Their functions are declared by hand, so that the build needs no
 * headers. */
extern akin_vendor akin_cblas, akin_kissfft;

/* Call this before any thread starts. */
void akin_cblas_prepare(void);
akin_status akin_cblas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err);
akin_status akin_kissfft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err);
