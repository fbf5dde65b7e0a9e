/* The headers of this folder compile both as C and as CUDA, so that every back end stores, bounds
 * and orders by the same code. */
#pragma once

#include "akin_types.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

#if defined(__CUDACC__) && defined(__CUDA_ARCH__)
#define AKIN_ON_DEVICE
#endif

#ifdef __CUDACC__
#define AKIN_INLINE static __host__ __device__ __forceinline__
#else
#define AKIN_INLINE static inline
#endif

AKIN_INLINE uint32_t akin_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

AKIN_INLINE float akin_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

AKIN_INLINE uint32_t akin_lowest_bit(uint64_t nonzero) {
#ifdef AKIN_ON_DEVICE
    return (uint32_t)__ffsll((long long)nonzero) - 1;
#else
    return (uint32_t)__builtin_ctzll(nonzero);
#endif
}

AKIN_INLINE uint32_t akin_bit_count(uint64_t bits) {
#ifdef AKIN_ON_DEVICE
    return (uint32_t)__popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

/* A hash in which every bit of the input reaches the high bits of the result. */
AKIN_INLINE uint64_t akin_mix_bits(uint64_t bits) {
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9u;
    return (bits ^ bits >> 29) * 0x94D049BB133111EBu;
}

/* An atomic minimum. It reads first, so that many threads can aim at one place. */
AKIN_INLINE void akin_atomic_lower(uint32_t *place, uint32_t value) {
#ifdef AKIN_ON_DEVICE
    if (value < *(volatile uint32_t *)place)
        atomicMin(place, value);
#else
    uint32_t old = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(place, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED))
        continue;
#endif
}

/* Maps floats to integers of the same order, with neighbours one apart and -0 just below +0. */
AKIN_INLINE uint32_t akin_ordered(float value) {
    uint32_t bits = akin_float_bits(value);
    return bits ^ (bits >> 31 ? 0xFFFFFFFFu : 0x80000000u);
}

AKIN_INLINE float akin_unordered(uint32_t ordered) {
    return akin_bits_float(ordered ^ (ordered >> 31 ? 0x80000000u : 0xFFFFFFFFu));
}

/* Ties to even, for magnitudes below 2^51. Unlike rint(), it needs no call on plain x86-64. */
AKIN_INLINE double akin_nearest(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;
}
