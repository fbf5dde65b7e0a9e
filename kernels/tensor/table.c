/* The built-in kernels, in the order in which they are listed. */
#include "kernels/tensor/kernel.h"

#define KERNELS(X)      \
    X(gemm)             \
    AKIN_ELEMENTWISE(X) \
    X(sum)              \
    X(mean)             \
    X(min)              \
    X(max)              \
    X(norm)             \
    X(softmax)          \
    X(normalize)        \
    X(masked_mean_pool) \
    X(max_pool2d)       \
    X(avg_pool2d)       \
    X(conv2d)           \
    X(fft)              \
    X(ifft)             \
    X(fill)             \
    X(cast)             \
    X(transpose)        \
    X(broadcast)        \
    X(slice)            \
    X(reshape)

#define DECLARE(name, ...) extern const akin_kernel_def akin_def_##name;
#define ROW(name, ...) &akin_def_##name,

KERNELS(DECLARE)
const akin_kernel_def *const akin_builtin_kernels[] = {KERNELS(ROW) NULL};
