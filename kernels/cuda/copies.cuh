/* A thread's copies of 16 bytes into shared memory, in the background where the card can. */
#pragma once

#include <cstdint>

__device__ inline uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ inline void copy_chunk(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
#else
    *static_cast<uint4 *>(to) = __ldg(static_cast<const uint4 *>(from));
#endif
}

/* Unless `real`, it writes zeros and reads nothing. */
__device__ inline void copy_chunk_or_zeros(void *to, const void *from, bool real) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(real ? 16 : 0)
                 : "memory");
#else
    *static_cast<uint4 *>(to) = real ? __ldg(static_cast<const uint4 *>(from)) : uint4{};
#endif
}

/* Copies 4 bytes, and leaves their sector in the first-level cache, which a prefetch would not. */
__device__ inline void copy_word_through_cache(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
#else
    *static_cast<volatile uint32_t *>(to) = *static_cast<const uint32_t *>(from);
#endif
}

constexpr uint32_t SECTOR = 32; /* Bytes. */

/* Prefetches into the second-level cache only. */
__device__ inline void prefetch_sector(const void *from) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

/* Closes a batch of copies. */
__device__ inline void copies_commit() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until at most that many batches are still running. */
template <int RUNNING> __device__ inline void copies_wait() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(RUNNING) : "memory");
#endif
}
