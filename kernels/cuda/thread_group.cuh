/* A thread group of `lanes` threads shares a line of a tensor: any power of two, up to a block. */
#pragma once

#include "kernels/cuda/collective.cuh"
#include "kernels/tensor/routines/fold_args.h"

template <akin_fold_op OP> struct Join {
    static constexpr akin_fold_op op = OP;

    __device__ double operator()(double a, double b) const {
        return akin_fold_join(OP, a, b);
    }
};

/* Each Op has memory of its own, so a kernel may use each once. */
template <class T, class Op>
__device__ inline T reduce_thread_group(T value, uint32_t lanes, Op op) {
    __shared__ T of_warp[AKIN_FOLD_BLOCK / AKIN_WARP];
    for (uint32_t distance = min(lanes, (uint32_t)AKIN_WARP) / 2; distance; distance /= 2)
        value = op(value, __shfl_xor_sync(WHOLE_WARP, value, (int)distance));
    if (lanes <= AKIN_WARP)
        return value;
    if (Warp::lane() == 0)
        of_warp[threadIdx.x / AKIN_WARP] = value;
    __syncthreads();
    const T *own = of_warp + (threadIdx.x & ~(lanes - 1)) / AKIN_WARP;
    value = own[0];
    for (uint32_t warp = 1; warp < lanes / AKIN_WARP; warp++)
        value = op(value, own[warp]);
    return value;
}

__device__ inline uint32_t thread_group_in_grid(uint32_t threads) {
    return (uint32_t)(((size_t)blockIdx.x * AKIN_FOLD_BLOCK + threadIdx.x) >>
                      akin_lowest_bit(threads));
}
