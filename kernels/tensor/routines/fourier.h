/* Fourier transforms of any length on a CPU, in f64. KISS FFT is packaged for f32 alone, and takes
 * quadratic time over a large prime. */
#pragma once

#include "kernels/tensor/exec.h"

/* The work memory is enough for KISS FFT's tables too. */
size_t akin_fourier_work_bytes(const akin_fft_args *args);
akin_status akin_fourier_run(akin_exec *exec, const akin_fft_args *args, akin_error *err);
