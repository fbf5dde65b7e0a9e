/* What the blocks that finish a query have in common. Block (x, y) is part x of query y. */
#pragma once

#include "kernels/cuda/collective.cuh"

struct Query {
    static constexpr uint32_t NOT_LAST = UINT32_MAX;

    uint32_t index, end_group, k;
    size_t first_bound;
    akin_query_state *state;
    const uint64_t *mask;
    uint64_t *work;

    __device__ explicit Query(const akin_search_args &args)
        : index(blockIdx.y), end_group(akin_end_group(&args)), k(akin_k_of(&args, index)),
          first_bound(size_t{index} * args.tiles * AKIN_TILE_GROUPS), state(args.states + index),
          mask(akin_mask_of(&args, index)), work(args.work + index * args.work_pitch) {
    }

    /* The nth group of this part, counted from a tile. */
    static __device__ uint32_t group_at(uint32_t first_tile, uint32_t nth) {
        return akin_group_of_part(first_tile, blockIdx.x, gridDim.x, nth);
    }

    /* Adds a part's hits to the query's. Call it after a barrier that follows their writing. The
     * block that finishes last sees all hits, and gets their number. */
    __device__ uint32_t submit_hits(const akin_hit *list, uint32_t count, akin_hit *merged) const {
        __shared__ uint32_t at, total;
        if (threadIdx.x == 0 && count)
            at = atomicAdd(&state->merged, count);
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
            merged[at + i] = list[i];
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            bool last = atomicInc(&state->parts_done, gridDim.x - 1) == gridDim.x - 1;
            __threadfence();
            total = last ? atomicExch(&state->merged, 0u) : NOT_LAST;
        }
        __syncthreads();
        return total;
    }
};
