/* Reductions over a warp or a block. Every thread takes part, and every thread gets the result. */
#pragma once

#include "kernels/cuda/shapes.h"

constexpr unsigned WHOLE_WARP = 0xFFFFFFFFu;

__device__ inline uint32_t thread_in_grid() {
    return blockIdx.x * AKIN_BLOCK + threadIdx.x;
}

__device__ inline uint32_t row_of_warp() {
    return blockIdx.x * AKIN_BLOCK_WARPS + threadIdx.x / AKIN_WARP;
}

/* A kernel that begins with this may be launched while the one before it still runs, and so may
 * the next. Only code for sm_90 and later does so: see daemon/backends/cuda/launchers.c. */
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

struct Sum {
    template <class T> __device__ T operator()(T a, T b) const {
        return a + b;
    }
};

struct Least {
    template <class T> __device__ T operator()(T a, T b) const {
        return b < a ? b : a;
    }
};

struct Greatest {
    template <class T> __device__ T operator()(T a, T b) const {
        return b > a ? b : a;
    }
};

/* A group of SIZE neighbouring lanes. The whole warp takes part, and each group reduces by
 * itself. */
template <uint32_t SIZE> struct Lanes {
    static constexpr uint32_t size = SIZE;

    static __device__ uint32_t lane() {
        return threadIdx.x % SIZE;
    }

    /* Shuffles a word at a time, so that a whole struct can be reduced in one go. */
    template <class T> static __device__ T swap(T value, int distance) {
        constexpr size_t bytes = sizeof value;
        uint32_t words[bytes / sizeof(uint32_t)];
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (uint32_t &word : words)
            word = __shfl_xor_sync(WHOLE_WARP, word, distance);
        memcpy(&value, words, sizeof value);
        return value;
    }

    template <class T, class Op> static __device__ T reduce(T value, Op op) {
        for (int distance = SIZE / 2; distance; distance /= 2)
            value = op(value, swap(value, distance));
        return value;
    }
};

using Warp = Lanes<AKIN_WARP>;

struct Block {
    static constexpr uint32_t size = AKIN_BLOCK;

    static __device__ uint32_t lane() {
        return threadIdx.x;
    }

    template <class T, class Op> static __device__ T reduce(T value, Op op) {
        __shared__ T of_warp[AKIN_BLOCK_WARPS];
        value = Warp::reduce(value, op);
        __syncthreads();
        if (Warp::lane() == 0)
            of_warp[threadIdx.x / AKIN_WARP] = value;
        __syncthreads();
        value = of_warp[0];
        for (int warp = 1; warp < AKIN_BLOCK_WARPS; warp++)
            value = op(value, of_warp[warp]);
        return value;
    }
};
