/* Finds the top-k threshold, a hit that is no better than the k-th best, from a screen's upper
 * bounds. Limited by latency for a few queries, and by reading upper bounds for many.
 *
 * Mapping: a thread for each bucket of a part, and then an octet for each row that it picks. */
#include "kernels/cuda/query.cuh"
#include "kernels/cuda/score.cuh"
#include "kernels/cuda/select.cuh"

namespace {

constexpr uint32_t AT_ONCE = 16; /* Loads that a thread keeps in flight. */
static_assert(uint32_t{AKIN_THRESHOLD_BUCKETS} == AKIN_BLOCK, "a thread for each bucket");
static_assert(uint32_t{AKIN_THRESHOLD_PICKS} == AKIN_BLOCK_OCTETS, "an octet for each pick");

/* The most promising row of this thread's bucket, or 0. Upper bounds compare only within a
 * generation. */
__device__ __forceinline__ uint64_t priority_of_bucket(const akin_search_args &args,
                                                       const Query &query) {
    const akin_group_bounds *upper_bounds = args.upper_bounds + query.first_bound;
    uint32_t stride = AKIN_BLOCK * gridDim.x;
    uint64_t priority = 0;
    for (const akin_generation &generation : args.generations) {
        uint32_t end = generation.end_tile * AKIN_TILE_GROUPS, best_group = 0;
        float best = AKIN_LEAST_BOUND;
        for (uint32_t first = Query::group_at(generation.first_tile, threadIdx.x); first < end;
             first += AT_ONCE * stride) {
            float loaded[AT_ONCE];
#pragma unroll
            for (uint32_t i = 0, group = first; i < AT_ONCE; i++, group += stride)
                loaded[i] = group < end ? upper_bounds[group].best : AKIN_NO_BOUND;
#pragma unroll
            for (uint32_t i = 0; i < AT_ONCE; i++) {
                best_group = loaded[i] > best ? first + i * stride : best_group;
                best = fmaxf(best, loaded[i]);
            }
        }
        if (best > AKIN_LEAST_BOUND)
            priority = Greatest()(
                priority, akin_group_priority(&generation.terms[query.index], best, best_group));
    }
    return priority;
}

__device__ __forceinline__ akin_hit best_of_bucket(const akin_search_args &args,
                                                   const Query &query) {
    akin_hit best = 0;
    for (uint32_t group = Query::group_at(args.generations[0].first_tile, threadIdx.x);
         group < query.end_group; group += AKIN_BLOCK * gridDim.x)
        best = Greatest()(best, args.bests[query.first_bound + group].least);
    return best;
}

/* A tied upper bound's position may name a masked row. Any live row makes a valid threshold,
 * though. */
__device__ uint32_t live_slot_near(const Query &query, uint32_t slot) {
    uint32_t group = slot / AKIN_GROUP_ROWS;
    return akin_mask_shows(query.mask, slot)
               ? slot
               : group * AKIN_GROUP_ROWS + akin_lowest_bit(query.mask[group]);
}

template <bool FIELDS>
__device__ __forceinline__ void threshold_part(const akin_search_args &args) {
    __shared__ uint64_t picks[AKIN_THRESHOLD_PICKS];
    await_earlier_kernels();
    Query query(args);
    if (!args.bests && akin_range_of(&args, query.index).wants_all)
        return;
    if (!FIELDS)
        warm_query(args, query.index);
    double square = query.state->square;
    uint64_t own = args.bests ? best_of_bucket(args, query) : priority_of_bucket(args, query);
    copies_wait<0>();
    uint32_t count = pick_greatest(own, min(query.k, uint32_t{AKIN_THRESHOLD_PICKS}), picks);

    uint32_t octet = threadIdx.x / OCTET;
    bool scores = !args.bests && octet < count;
    akin_hit hit = 0;
    if (scores)
        hit = score_slot<FIELDS>(args, query.index, square,
                                 live_slot_near(query, static_cast<uint32_t>(picks[octet])));
    __syncwarp();
    if (scores && threadIdx.x % OCTET == 0)
        picks[octet] = hit;
    __syncthreads();

    bool alone = gridDim.x == 1;
    count = alone ? count : query.submit_hits(picks, count, query.work);
    if (count == Query::NOT_LAST || count < query.k)
        return;
    akin_hit threshold = threshold_of_greatest(alone ? picks : query.work, count, query.k);
    if (threadIdx.x == 0) {
        query.state->threshold = threshold;
        query.state->rescored = count;
    }
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 3)
    find_floor(const __grid_constant__ akin_search_args args) {
    threshold_part<false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    find_floor_of_fields(const __grid_constant__ akin_search_args args) {
    threshold_part<true>(args);
}
