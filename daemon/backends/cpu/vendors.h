/* The CPU's libraries. What is needed of them is declared by hand, so that building needs none. */
#pragma once

#include "kernels/tensor/exec.h"

extern akin_vendor akin_cblas, akin_kissfft;

/* Before any thread starts. */
void akin_cblas_prepare(void);
akin_status akin_cblas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err);
akin_status akin_kissfft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err);
