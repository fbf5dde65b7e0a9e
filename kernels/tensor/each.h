/* AKIN_EACH(name, args_type) { ... } says how to compute the output number `at`, given `base` and
 * `args`. The build compiles every file that has one as CUDA too, so that one text serves both back
 * ends: hide the rest of such a file with #ifndef __CUDACC__. */
#pragma once

#include "kernels/tensor/scalar.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it takes a type.
#ifdef __CUDACC__

#define AKIN_EACH(name, args_type)                                                             \
    static __device__ void name##_one(char *base, const args_type *args, size_t at);           \
    extern "C" __global__ void each_##name(char *base, const __grid_constant__ args_type args, \
                                           uint32_t first, uint32_t end) {                     \
        uint32_t at = first + blockIdx.x * blockDim.x + threadIdx.x;                           \
        if (at < end)                                                                          \
            name##_one(base, &args, at);                                                       \
    }                                                                                          \
    static __device__ void name##_one(char *base, const args_type *args, size_t at)

#else

#include "kernels/tensor/exec.h"

#define AKIN_EACH(name, args_type)                                                     \
    static inline void name##_one(char *base, const args_type *args, size_t at);       \
    static void name##_range(char *base, const void *args, size_t first, size_t end) { \
        for (size_t at = first; at < end; at++)                                        \
            name##_one(base, args, at);                                                \
    }                                                                                  \
    static const akin_each name = {"each_" #name, name##_range};                       \
    static inline void name##_one(char *base, const args_type *args, size_t at)

#endif
// NOLINTEND(bugprone-macro-parentheses)
