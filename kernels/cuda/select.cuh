/* A block's selection and sorting of distinct 64-bit keys in global memory. Every thread calls with
 * the same arguments, after a barrier that follows the last write to the list. Short lists, the
 * usual case, are ranked by counting. */
#pragma once

#include "kernels/cuda/collective.cuh"

/* For lists of at most a key for each thread: how many keys are greater than this thread's. */
__device__ inline uint32_t rank_short_list(const uint64_t *list, uint32_t count, uint64_t *own) {
    __shared__ uint64_t keys[AKIN_BLOCK];
    keys[threadIdx.x] = *own = threadIdx.x < count ? list[threadIdx.x] : 0;
    __syncthreads();
    uint32_t rank = 0;
    for (uint32_t i = 0; threadIdx.x < count && i < count; i++)
        rank += keys[i] > *own;
    __syncthreads();
    return rank;
}

/* A value that exactly k of the keys reach, found a byte at a time from the top. */
__device__ inline uint64_t radix_threshold(const uint64_t *list, uint32_t count, uint32_t k) {
    static_assert(AKIN_BLOCK == 256, "a thread for each value of a byte");
    __shared__ uint32_t histogram[256], chosen, wanted, available;
    uint64_t prefix = 0, known = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        histogram[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK) {
            uint64_t key = list[i];
            if ((key & known) == prefix)
                atomicAdd(&histogram[key >> shift & 255], 1u);
        }
        __syncthreads();
        uint32_t here = histogram[threadIdx.x], above = 0;
        for (uint32_t byte = threadIdx.x + 1; here && byte < 256; byte++)
            above += histogram[byte];
        if (above < k && k <= above + here) {
            chosen = threadIdx.x;
            wanted = k - above;
            available = here;
        }
        __syncthreads();
        prefix |= uint64_t{chosen} << shift;
        known |= uint64_t{255} << shift;
        k = wanted;
        if (k == available)
            break;
    }
    return prefix;
}

/* Moves the k greatest of at least k keys to the front of the list, in any order. Returns a value
 * that just these reach. */
__device__ inline uint64_t keep_greatest(uint64_t *list, uint32_t count, uint32_t k) {
    if (count <= AKIN_BLOCK) {
        uint64_t own;
        uint32_t rank = rank_short_list(list, count, &own);
        if (threadIdx.x < count && rank < k)
            list[rank] = own;
        __syncthreads();
        uint64_t least = list[k - 1];
        __syncthreads();
        return least;
    }
    constexpr uint32_t AT_ONCE = 4;
    __shared__ uint32_t kept;
    if (threadIdx.x == 0)
        kept = 0;
    uint64_t threshold = radix_threshold(list, count, k);
    /* In place: no more keys are ever written than have been read. */
    for (uint32_t first = 0; first < count; first += AT_ONCE * AKIN_BLOCK) {
        uint64_t keys[AT_ONCE];
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            uint32_t at = first + i * AKIN_BLOCK + threadIdx.x;
            keys[i] = at < count ? list[at] : 0;
        }
        __syncthreads();
        for (uint64_t key : keys)
            if (key && key >= threshold)
                list[atomicAdd(&kept, 1u)] = key;
    }
    __syncthreads();
    return threshold;
}

/* One layer of a bitonic network: each key meets the one whose index differs by the bits `flip`,
 * of which `distance` is the highest. Keys past the end count as least, so they never move. */
__device__ inline void exchange_layer(uint64_t *list, uint32_t count, uint32_t distance,
                                      uint32_t flip) {
    for (uint32_t pair = threadIdx.x;; pair += AKIN_BLOCK) {
        uint32_t low = 2 * pair - (pair & (distance - 1)), high = low ^ flip;
        if (low >= count)
            break;
        if (high >= count)
            continue;
        uint64_t first = list[low], second = list[high];
        if (first < second) {
            list[low] = second;
            list[high] = first;
        }
    }
    __syncthreads();
}

/* Writes the k greatest of at least k keys to `out`, greatest first. The list is used up. */
__device__ inline void sort_greatest(uint64_t *list, uint32_t count, uint32_t k, uint64_t *out) {
    if (count > AKIN_BLOCK && count > k) {
        keep_greatest(list, count, k);
        count = k;
    }
    if (count <= AKIN_BLOCK) {
        uint64_t own;
        uint32_t rank = rank_short_list(list, count, &own);
        if (threadIdx.x < count && rank < k)
            out[rank] = own;
        return;
    }
    for (uint32_t half = 1; half < count; half *= 2) {
        exchange_layer(list, count, half, 2 * half - 1);
        for (uint32_t distance = half / 2; distance; distance /= 2)
            exchange_layer(list, count, distance, distance);
    }
    for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
        out[i] = list[i];
}
