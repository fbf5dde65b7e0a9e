/* The CPU's optional libraries. Their functions are declared by hand, so that the build needs no
 * headers. */
#pragma once

#include "kernels/tensor/exec.h"

extern akin_vendor akin_cblas, akin_kissfft;

/* Call this before any thread starts. */
void akin_cblas_prepare(void);
akin_status akin_cblas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err);
akin_status akin_kissfft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err);
