/* Neighbouring values that one instruction loads or stores. */
#pragma once

#include "kernels/common/portable.h"

template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Pack {
    T of[COUNT];

    static __device__ Pack load(const T *from) {
        return *reinterpret_cast<const Pack *>(from);
    }

    static __device__ Pack all(T value) {
        Pack pack;
#pragma unroll
        for (T &each : pack.of)
            each = value;
        return pack;
    }

    __device__ void store(T *to) const {
        *reinterpret_cast<Pack *>(to) = *this;
    }
};

template <class T> constexpr int FULL_PACK = 16 / sizeof(T);

template <class T> __device__ T *tensor_at(char *base, size_t offset) {
    return reinterpret_cast<T *>(base + offset);
}
