/* From shared memory into registers, as mma.sync takes its operands. */
#pragma once

#include "kernels/cuda/copies.cuh"

/* Four matrices of 8 lines by 16 bytes; each eight lanes give the lines of one. */
template <bool TRANSPOSED> __device__ __forceinline__ uint4 load_matrices(const char *line) {
    uint4 m;
    if (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                     : "r"(shared_address(line))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                     : "r"(shared_address(line))
                     : "memory");
    return m;
}
