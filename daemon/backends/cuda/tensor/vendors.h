/* NVIDIA's optional libraries. Their functions are declared by hand, so that the build needs no
 * headers, and each returns 0 for success. */
#pragma once

#include "daemon/backends/cuda/tensor/state.h"

extern akin_vendor akin_cublas, akin_cudnn, akin_cufft, akin_nvrtc;

akin_status akin_cublas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err);
void akin_cublas_close(akin_cuda_exec *exec);

akin_status akin_cudnn_conv(akin_exec *exec, const akin_conv_args *args, akin_error *err);
akin_status akin_cudnn_pool(akin_exec *exec, const akin_pool_args *args, akin_error *err);
void akin_cudnn_close(akin_cuda_exec *exec);

akin_status akin_cufft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err);
/* Destroys the plans for signals longer than `length`. */
void akin_cufft_forget(akin_cuda_exec *exec, size_t length);

int akin_nvrtc_version(void);
akin_status akin_nvrtc_compile(int capability, const char *file, akin_blob source,
                               const char *defines, akin_blob *out, akin_build_log *log,
                               akin_error *err);

/* Returns from a function that returns such a status if `call` fails. */
#define AKIN_VENDOR_TRY(call) \
    do {                      \
        int tried_ = (call);  \
        if (tried_ != 0)      \
            return tried_;    \
    } while (0)

/* A scale factor as cuBLAS and cuDNN take it: f64 for f64 data, and otherwise f32. */
typedef union {
    float narrow;
    double wide;
} akin_factor;

static inline akin_factor akin_factor_of(akin_type type, double value) {
    return type == AKIN_F64 ? (akin_factor){.wide = value} : (akin_factor){.narrow = (float)value};
}
