/* Lets clang-tidy read kernels as plain C++. Its CUDA mode cannot parse current toolkits. */
#pragma once
#pragma clang system_header

#include <cmath>
#include <cstddef>
#include <cstdint>

using std::exp;
using std::sqrt;
using std::tanh;

#define __host__
#define __device__
#define __global__
#define __shared__ thread_local /* Storage that outlives the call, and may be extern. */
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__

struct float2 {
    float x, y;
};
struct double2 {
    double x, y;
};
struct uint2 {
    unsigned x, y;
};
struct uint4 {
    unsigned x, y, z, w;
};
extern const uint4 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp();
void __threadfence();
int __syncthreads_count(int);
int __syncthreads_or(int);
int __ffsll(long long);
int __clzll(long long);
int __popcll(unsigned long long);
unsigned __brev(unsigned);
int __all_sync(unsigned, int);
int __any_sync(unsigned, int);
std::size_t __cvta_generic_to_shared(const void *);
unsigned atomicAdd(unsigned *, unsigned);
unsigned atomicCAS(unsigned *, unsigned, unsigned);
unsigned atomicExch(unsigned *, unsigned);
unsigned atomicInc(unsigned *, unsigned);
unsigned atomicMin(unsigned *, unsigned);
unsigned __ballot_sync(unsigned, int);
unsigned min(unsigned, unsigned);
unsigned max(unsigned, unsigned);
template <class T> T __ldg(const T *);
template <class T> T __shfl_sync(unsigned, T, int);
template <class T> T __shfl_up_sync(unsigned, T, unsigned);
template <class T> T __shfl_xor_sync(unsigned, T, int);
