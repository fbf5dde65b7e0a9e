/* A block's selection and sorting of distinct 64-bit keys, none of which is 0. Every thread calls
 * with the same list, after a barrier that follows the last write to it. */
#pragma once

#include "kernels/cuda/collective.cuh"

/* Each thread has a key, or 0. Puts the greatest, k at most, in `picks`, and returns how many. */
__device__ inline uint32_t pick_greatest(uint64_t own, uint32_t k, uint64_t *picks) {
    __shared__ uint32_t picked;
    if (threadIdx.x == 0)
        picked = 0;
    uint64_t threshold = 0;
    uint32_t reaching = __syncthreads_count(own != 0);
    for (uint64_t bit = uint64_t{1} << 63; reaching > k; bit /= 2) {
        if (uint32_t count = __syncthreads_count(own >= (threshold | bit)); count >= k) {
            threshold |= bit;
            reaching = count;
        }
    }
    if (own && own >= threshold)
        picks[atomicAdd(&picked, 1u)] = own;
    __syncthreads();
    return reaching;
}

/* The sum of the values of the threads before this one. */
__device__ inline uint32_t sum_before(uint32_t value) {
    __shared__ uint32_t of_warp[AKIN_BLOCK_WARPS];
    uint32_t sum = value;
    for (uint32_t distance = 1; distance < AKIN_WARP; distance *= 2) {
        uint32_t earlier = __shfl_up_sync(WHOLE_WARP, sum, distance);
        sum += Warp::lane() >= distance ? earlier : 0;
    }
    if (Warp::lane() == AKIN_WARP - 1)
        of_warp[threadIdx.x / AKIN_WARP] = sum;
    __syncthreads();
    for (uint32_t warp = 0; warp < threadIdx.x / AKIN_WARP; warp++)
        sum += of_warp[warp];
    return sum - value;
}

struct Span {
    uint64_t low, high;

    __device__ Span operator+(Span other) const {
        return {Least()(low, other.low), Greatest()(high, other.high)};
    }
};

/* A value that exactly k of at least k keys reach. Each round cuts the span that holds the k-th
 * into a bin for each thread, the highest first, and goes on with one of them. */
__device__ inline uint64_t threshold_of_greatest(const uint64_t *list, uint32_t count, uint32_t k) {
    static_assert(AKIN_BLOCK == 256, "eight bits to a round");
    __shared__ uint32_t bins[AKIN_BLOCK], chosen, wanted, available;
    Span span = {UINT64_MAX, 0};
    for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
        span = span + Span{list[i], list[i]};
    span = Block::reduce(span, Sum());
    for (uint32_t within = count; within > k; within = available, k = wanted) {
        uint32_t shift = 56 - __clzll(static_cast<long long>((span.high - span.low) | 0xFF));
        bins[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
            if (uint64_t key = list[i]; key >= span.low && key <= span.high)
                atomicAdd(&bins[AKIN_BLOCK - 1 - ((key - span.low) >> shift)], 1u);
        __syncthreads();
        uint32_t here = bins[threadIdx.x], above = sum_before(here);
        if (above < k && k <= above + here) {
            chosen = AKIN_BLOCK - 1 - threadIdx.x;
            wanted = k - above;
            available = here;
        }
        __syncthreads();
        span.low += uint64_t{chosen} << shift;
        span.high = span.low + Least()(span.high - span.low, (uint64_t{1} << shift) - 1);
    }
    return span.low;
}

/* Moves the k greatest of at least k keys to the front of the list, in any order. Returns a value
 * that just these reach. */
__device__ inline uint64_t keep_greatest(uint64_t *list, uint32_t count, uint32_t k) {
    constexpr uint32_t AT_ONCE = 4;
    __shared__ uint32_t kept;
    if (threadIdx.x == 0)
        kept = 0;
    uint64_t threshold = threshold_of_greatest(list, count, k);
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
template <uint32_t ROOM>
__device__ inline void sort_greatest(uint64_t *list, uint32_t count, uint32_t k, uint64_t *out,
                                     uint64_t (&shared)[ROOM]) {
    if (count > AKIN_BLOCK && count > k) {
        keep_greatest(list, count, k);
        count = k;
    }
    if (count <= ROOM) {
        for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
            shared[i] = list[i];
        list = shared;
        __syncthreads();
    }
    if (count <= AKIN_BLOCK) {
        if (threadIdx.x >= count)
            return;
        uint32_t rank = 0;
        for (uint32_t i = 0; i < count; i++)
            rank += shared[i] > shared[threadIdx.x];
        if (rank < k)
            out[rank] = shared[threadIdx.x];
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
