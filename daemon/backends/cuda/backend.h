/* The CUDA back end, as the rest of the daemon sees it: free of CUDA's own headers. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/backends/cuda/options.h"

#define AKIN_CUDA_LIBRARIES "cublas, cudnn, cufft, nvrtc"
extern const akin_backend_type akin_cuda_type;

/* The error says why there is no usable GPU. */
akin_status akin_cuda_open(const akin_cuda_options *options, akin_backend **out, akin_error *err);
