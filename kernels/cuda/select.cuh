/* A block's selection and sorting of distinct 64-bit keys, none of which is 0. Every thread calls
 * with the same list, after a barrier that follows the last write to it. */
#pragma once

#include "kernels/cuda/collective.cuh"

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

constexpr uint32_t KEYS_AT_ONCE = 8; /* Loads that a thread keeps in flight. */

/* Loads a thread's keys of the batch that begins at `first`, with 0 for those past the end. */
template <class Key>
__device__ __forceinline__ void load_keys(uint64_t (&keys)[KEYS_AT_ONCE], Key key, uint32_t first,
                                          uint32_t count) {
#pragma unroll
    for (uint32_t i = 0, at = first + threadIdx.x; i < KEYS_AT_ONCE; i++, at += AKIN_BLOCK)
        keys[i] = at < count ? key(at) : 0;
}

/* The k-th greatest of at most one key for each thread, by counting. */
__device__ inline uint64_t kth_of_few(uint64_t own, uint32_t count, uint32_t k) {
    __shared__ uint64_t keys[AKIN_BLOCK], found;
    keys[threadIdx.x] = own;
    __syncthreads();
    uint32_t greater = 0;
    for (uint32_t i = 0; own && i < count; i++)
        greater += keys[i] > own;
    if (own && greater == k - 1)
        found = own;
    __syncthreads();
    return found;
}

/* A value that exactly k of at least k keys reach, where key(i) gives each. Each round cuts the
 * span that holds the k-th into a bin for each thread, the highest first, and goes on with one of
 * them. The first batch of keys stays in registers, and is often all. */
template <class Key>
__device__ inline uint64_t threshold_of_greatest(Key key, uint32_t count, uint32_t k) {
    static_assert(AKIN_BLOCK == 256, "eight bits to a round");
    constexpr uint32_t BATCH = KEYS_AT_ONCE * AKIN_BLOCK;
    __shared__ uint32_t bins[AKIN_BLOCK], chosen, wanted, available;
    uint64_t held[KEYS_AT_ONCE];
    load_keys(held, key, 0, count);
    if (count <= 2 * AKIN_WARP)
        return kth_of_few(held[0], count, k);
    auto for_each_key = [&](auto use) {
#pragma unroll
        for (uint64_t own : held)
            if (own)
                use(own);
        for (uint32_t first = BATCH; first < count; first += BATCH) {
            uint64_t more[KEYS_AT_ONCE];
            load_keys(more, key, first, count);
#pragma unroll
            for (uint64_t own : more)
                if (own)
                    use(own);
        }
    };
    Span span = {UINT64_MAX, 0};
    for_each_key([&](uint64_t own) { span = span + Span{own, own}; });
    /* In a long list, the k-th greatest of the threads' own greatest is close below the answer. */
    if (count > BATCH && k <= AKIN_BLOCK)
        span.low = kth_of_few(span.high, AKIN_BLOCK, k);
    span = Block::reduce(span, Sum());
    for (uint32_t within = count; within > k; within = available, k = wanted) {
        uint32_t shift = 56 - __clzll(static_cast<long long>((span.high - span.low) | 0xFF));
        bins[threadIdx.x] = 0;
        __syncthreads();
        for_each_key([&](uint64_t own) {
            if (own >= span.low && own <= span.high)
                atomicAdd(&bins[AKIN_BLOCK - 1 - ((own - span.low) >> shift)], 1u);
        });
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

__device__ inline auto keys_in(const uint64_t *list) {
    return [=](uint32_t i) { return list[i]; };
}

/* Copies a batch of keys for copy_if. A warp takes the places for all of its keys at once. */
template <uint32_t KEYS, class Keeps>
__device__ __forceinline__ void copy_batch_if(const uint64_t *list, uint32_t first, uint32_t count,
                                              uint64_t *to, uint32_t *kept, Keeps keeps) {
    uint64_t keys[KEYS];
    const uint64_t *own = list + first + threadIdx.x;
    auto left = static_cast<int>(min(count - first, KEYS * AKIN_BLOCK) - threadIdx.x);
#pragma unroll
    for (int i = 0, at = 0; i < int{KEYS}; i++, at += AKIN_BLOCK)
        keys[i] = at < left ? own[at] : 0;
    uint32_t wanted = 0;
#pragma unroll
    for (uint32_t i = 0; i < KEYS; i++)
        wanted |= uint32_t{keys[i] && keeps(keys[i])} << i;
    if (!__syncthreads_or(wanted))
        return;
    uint32_t place = 0, of_warp = Warp::reduce(static_cast<uint32_t>(__popc(wanted)), Sum());
    if (!of_warp)
        return;
    if (Warp::lane() == 0)
        place = atomicAdd(kept, of_warp);
    place = __shfl_sync(WHOLE_WARP, place, 0);
#pragma unroll
    for (uint32_t i = 0; i < KEYS; i++) {
        uint32_t lanes = __ballot_sync(WHOLE_WARP, wanted >> i & 1);
        if (wanted >> i & 1)
            to[place + __popc(lanes & ((1u << Warp::lane()) - 1))] = keys[i];
        place += __popc(lanes);
    }
}

/* Copies the keys for which keeps(key) holds, in any order, and returns how many. The list
 * may have zeros, which are dropped. `to` may be the list or lie before it, because no more keys
 * are ever written than have been read. */
template <class Keeps>
__device__ inline uint32_t copy_if(const uint64_t *list, uint32_t count, uint64_t *to,
                                   Keeps keeps) {
    constexpr uint32_t FEW = 2, MANY = 2 * KEYS_AT_ONCE;
    __shared__ uint32_t kept;
    if (count == 0)
        return 0;
    if (threadIdx.x == 0)
        kept = 0;
    if (count <= FEW * AKIN_BLOCK)
        copy_batch_if<FEW>(list, 0, count, to, &kept, keeps);
    else
        for (uint32_t first = 0; first < count; first += MANY * AKIN_BLOCK)
            copy_batch_if<MANY>(list, first, count, to, &kept, keeps);
    __syncthreads();
    uint32_t total = kept;
    __syncthreads();
    return total;
}

__device__ inline uint32_t copy_reaching(const uint64_t *list, uint32_t count, uint64_t *to,
                                         uint64_t threshold) {
    return copy_if(list, count, to, [=](uint64_t key) { return key >= threshold; });
}

/* Copies the k greatest of at least k keys, as copy_if does. Returns a value that just these reach.
 */
__device__ inline uint64_t copy_greatest(const uint64_t *list, uint32_t count, uint32_t k,
                                         uint64_t *to) {
    uint64_t threshold = threshold_of_greatest(keys_in(list), count, k);
    copy_reaching(list, count, to, threshold);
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
        copy_greatest(list, count, k, list);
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
