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
struct float4 {
    float x, y, z, w;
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
void __syncwarp(unsigned = ~0u);
void __threadfence();
int __syncthreads_count(int);
int __syncthreads_or(int);
int __ffsll(long long);
int __clzll(long long);
int __popc(unsigned);
int __popcll(unsigned long long);
unsigned __brev(unsigned);
int __all_sync(unsigned, int);
int __any_sync(unsigned, int);
std::size_t __cvta_generic_to_shared(const void *);
void *__cvta_shared_to_generic(std::size_t);
int __float_as_int(float);
float __int_as_float(int);
float __fdividef(float, float);
float rsqrtf(float);
unsigned __byte_perm(unsigned, unsigned, unsigned);
unsigned __funnelshift_l(unsigned, unsigned, unsigned);
int __vimax3_s32(int, int, int);
int __vimax3_s32_relu(int, int, int);
unsigned __reduce_max_sync(unsigned, unsigned);
unsigned __reduce_or_sync(unsigned, unsigned);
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
