/* From a screen's keys to exact hits: find_floor, then rescore. Both are limited by latency for a
 * few queries and by reading keys and rows for many. However little the keys prune, they work in
 * the memory that kernels/common/kernels.h gives them. */
#include "kernels/cuda/score.cuh"
#include "kernels/cuda/select.cuh"

namespace {

constexpr uint32_t OCTETS = AKIN_BLOCK_OCTETS;
constexpr uint32_t KEYS_AT_ONCE = 8, BESTS_AT_ONCE = 32; /* Loads that a thread keeps in flight. */
constexpr uint32_t GAVE_UP = UINT32_MAX;

/* The arrays of the query that this block serves. */
struct Query {
    uint32_t index, groups, k;
    akin_query_state *state;
    const uint64_t *mask;
    const akin_group_keys *keys; /* Null without a screen. */
    uint64_t *work;

    __device__ Query(const akin_search_args &args, uint32_t query)
        : index(query), groups(args.tiles * AKIN_TILE_GROUPS), k(akin_k_of(&args, query)),
          state(args.states + query), mask(akin_mask_of(&args, query)),
          keys(args.keys ? args.keys + size_t{query} * groups : nullptr),
          work(args.work + query * args.work_pitch) {
    }

    template <bool SCREENED> __device__ akin_group_keys keys_of(uint32_t group) const {
        if (!SCREENED)
            return akin_unscreened_keys(group < groups ? mask[group] : 0);
        return group < groups ? keys[group] : akin_group_keys{AKIN_NO_KEY, AKIN_NO_KEY};
    }

    __device__ bool allows(uint32_t slot) const {
        return akin_mask_shows(mask, slot);
    }
};

/* The most promising row of a bucket, or 0. Keys compare only within a side. */
__device__ uint64_t best_of_bucket(const akin_search_args &args, const Query &query,
                                   uint32_t bucket) {
    uint64_t promise = 0;
    for (const akin_side &side : args.sides) {
        uint32_t end = side.end_tile * AKIN_TILE_GROUPS, best_group = 0;
        float best = AKIN_LEAST_KEY;
        for (uint32_t first = side.first_tile * AKIN_TILE_GROUPS + bucket; first < end;
             first += BESTS_AT_ONCE * args.buckets) {
            float keys[BESTS_AT_ONCE];
#pragma unroll
            for (uint32_t i = 0, group = first; i < BESTS_AT_ONCE; i++, group += args.buckets)
                keys[i] = group < end ? query.keys[group].best : AKIN_NO_KEY;
#pragma unroll
            for (uint32_t i = 0; i < BESTS_AT_ONCE; i++) {
                best_group = keys[i] > best ? first + i * args.buckets : best_group;
                best = fmaxf(best, keys[i]);
            }
        }
        if (best > AKIN_LEAST_KEY)
            promise = Greatest()(promise, akin_promise(&side.terms[query.index], best, best_group));
    }
    return promise;
}

/* A tied key's position may name a masked row. Any live row makes a valid floor, though. */
__device__ uint32_t live_slot_near(const Query &query, uint32_t slot) {
    uint32_t group = slot / AKIN_GROUP_ROWS;
    return query.allows(slot) ? slot : group * AKIN_GROUP_ROWS + akin_lowest_bit(query.mask[group]);
}

/* The rows that wait for a score: single slots from the front, whole groups from the back. */
struct Queue {
    static constexpr uint32_t HELPING = KEYS_AT_ONCE * AKIN_BLOCK; /* Groups judged at once. */
    static constexpr uint32_t CAPACITY = HELPING + AKIN_RESCORE_BATCH;
    uint32_t entries[CAPACITY];
    uint32_t slots, groups;

    __device__ uint32_t rows() const {
        return slots + groups * AKIN_GROUP_ROWS;
    }

    __device__ uint32_t slot_at(uint32_t row) const {
        if (row < slots)
            return entries[row];
        row -= slots;
        return entries[CAPACITY - 1 - row / AKIN_GROUP_ROWS] * AKIN_GROUP_ROWS +
               row % AKIN_GROUP_ROWS;
    }
};

/* One block's share of a query: every `parts`-th tile, and the best hits found there so far. */
template <bool FIELDS> struct Part {
    const akin_search_args &args;
    const Query &query;
    Queue &queue;
    uint32_t &count;
    akin_hit *list;
    akin_hit floor = 0;
    uint32_t thresholds[2] = {};
    uint32_t rescored = 0; /* By this octet. */
    uint32_t allowance = args.part_allowance;

    __device__ uint32_t group_at(uint32_t nth) const {
        uint32_t tile = args.sides[0].first_tile + nth / AKIN_TILE_GROUPS * args.parts + blockIdx.y;
        return tile * AKIN_TILE_GROUPS + nth % AKIN_TILE_GROUPS;
    }

    __device__ void set_floor(akin_hit hit) {
        floor = hit;
#pragma unroll
        for (uint32_t side = 0; side < 2; side++)
            thresholds[side] =
                akin_key_threshold(args.layout.metric, &args.sides[side].terms[query.index], floor);
    }

    /* Queues what reaches the floor in a helping of this part's groups, from the `first` on. */
    template <bool SCREENED> __device__ void fill_queue(uint32_t first) {
        akin_group_keys keys[KEYS_AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < KEYS_AT_ONCE; i++)
            keys[i] = query.keys_of<SCREENED>(group_at(first + i * AKIN_BLOCK + threadIdx.x));
#pragma unroll
        for (uint32_t i = 0; i < KEYS_AT_ONCE; i++) {
            uint32_t group = group_at(first + i * AKIN_BLOCK + threadIdx.x);
            uint32_t threshold = akin_side_of(&args, group) ? thresholds[1] : thresholds[0];
            if (akin_key_ceiling(keys[i].second) >= threshold)
                queue.entries[Queue::CAPACITY - 1 - atomicAdd(&queue.groups, 1u)] = group;
            else if (akin_key_ceiling(keys[i].best) >= threshold)
                queue.entries[atomicAdd(&queue.slots, 1u)] =
                    group * AKIN_GROUP_ROWS + akin_key_position(keys[i].best);
        }
    }

    /* Cuts the list back to its best k, which also raises the floor. */
    __device__ void cut_back(uint32_t listed) {
        set_floor(Greatest()(floor, keep_greatest(list, listed, query.k)));
        if (threadIdx.x == 0)
            count = query.k;
        __syncthreads();
    }

    /* Between two barriers, so that all threads see one value. */
    __device__ uint32_t settled_count() const {
        __syncthreads();
        uint32_t listed = count;
        __syncthreads();
        return listed;
    }

    __device__ void score_queue(uint32_t rows) {
        double square = query.state->square;
        akin_range range = akin_range_of(&args, query.index);
        for (uint32_t first = 0; first < rows; first += AKIN_RESCORE_BATCH) {
            uint32_t end = min(first + AKIN_RESCORE_BATCH, rows), listed = settled_count();
            if (listed > query.k && listed + (end - first) > args.part_capacity)
                cut_back(listed);
            for (uint32_t row = first + threadIdx.x / OCTET; row < end; row += OCTETS) {
                uint32_t slot = queue.slot_at(row);
                if (slot < range.first_slot || (row >= queue.slots && !query.allows(slot)))
                    continue;
                rescored++;
                akin_hit hit = score_slot<FIELDS>(args, query.index, square, slot);
                if (threadIdx.x % OCTET == 0 && hit >= floor && hit < range.ceiling)
                    list[atomicAdd(&count, 1u)] = hit;
            }
        }
    }

    /* Leaves at most k hits in the list, and returns how many; or GAVE_UP. */
    __device__ uint32_t search() {
        if (threadIdx.x == 0)
            count = queue.slots = queue.groups = 0;
        set_floor(Greatest()(query.state->floor, akin_range_of(&args, query.index).floor));
        /* Rows are scored only when a batch has gathered, so that their loads overlap. */
        for (uint32_t next = 0; group_at(next) < query.groups;) {
            __syncthreads();
            if (query.keys)
                fill_queue<true>(next);
            else
                fill_queue<false>(next);
            next += Queue::HELPING;
            __syncthreads();
            uint32_t rows = queue.rows();
            if (rows <= AKIN_RESCORE_BATCH && group_at(next) < query.groups)
                continue;
            if (rows > allowance)
                return GAVE_UP;
            allowance -= rows;
            score_queue(rows);
            __syncthreads();
            if (threadIdx.x == 0)
                queue.slots = queue.groups = 0;
        }
        if (threadIdx.x % OCTET == 0 && rescored)
            atomicAdd(&query.state->rescored, rescored);
        uint32_t listed = settled_count();
        if (listed > query.k)
            cut_back(listed);
        return min(listed, query.k);
    }
};

/* Adds a part's hits to the query's. True in the one block that comes last, which then sees all. */
__device__ bool hand_in(const akin_search_args &args, const Query &query, const akin_hit *list,
                        uint32_t count, akin_hit *merged) {
    __shared__ uint32_t at;
    __shared__ bool last;
    if (threadIdx.x == 0 && count)
        at = atomicAdd(&query.state->merged, count);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += AKIN_BLOCK)
        merged[at + i] = list[i];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicAdd(&query.state->parts_done, 1u) == args.parts - 1;
        __threadfence();
    }
    __syncthreads();
    return last;
}

/* A block for each query. */
template <bool FIELDS> __device__ __forceinline__ void floor_query(const akin_search_args &args) {
    __shared__ uint32_t count;
    Query query(args, blockIdx.x);
    if (!query.keys || akin_range_of(&args, query.index).wants_all)
        return;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();
    for (uint32_t bucket = threadIdx.x; bucket < args.buckets; bucket += AKIN_BLOCK)
        if (uint64_t promise = best_of_bucket(args, query, bucket))
            query.work[atomicAdd(&count, 1u)] = promise;
    __syncthreads();
    if (count < query.k)
        return;
    keep_greatest(query.work, count, query.k);

    akin_hit floor = UINT64_MAX;
    for (uint32_t i = threadIdx.x / OCTET; i < query.k; i += OCTETS) {
        uint32_t slot = live_slot_near(query, static_cast<uint32_t>(query.work[i]));
        floor = Least()(floor, score_slot<FIELDS>(args, query.index, query.state->square, slot));
    }
    floor = Block::reduce(floor, Least());
    if (threadIdx.x == 0) {
        query.state->floor = floor;
        query.state->rescored = query.k;
    }
}

/* Block (x, y) is part y of query x. */
template <bool FIELDS> __device__ __forceinline__ void rescore_part(const akin_search_args &args) {
    __shared__ Queue queue;
    __shared__ uint32_t count;
    Query query(args, blockIdx.x);
    if (query.state->verdict != AKIN_SOUND)
        return;
    akin_hit *list = query.work + size_t{blockIdx.y} * args.part_capacity;
    akin_hit *merged = query.work + size_t{args.parts} * args.part_capacity;
    uint32_t found = Part<FIELDS>{args, query, queue, count, list}.search();
    if (found == GAVE_UP && threadIdx.x == 0)
        atomicAdd(&query.state->gave_up, 1u);
    if (found == GAVE_UP || !hand_in(args, query, list, found, merged))
        return;

    uint32_t total = *static_cast<volatile uint32_t *>(&query.state->merged);
    uint32_t hits = min(total, query.k);
    sort_greatest(merged, total, hits, akin_hits_of(&args, query.index));
    if (threadIdx.x == 0)
        query.state->hits = hits;
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 4)
    find_floor(const __grid_constant__ akin_search_args args) {
    floor_query<false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    find_floor_of_fields(const __grid_constant__ akin_search_args args) {
    floor_query<true>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 4)
    rescore(const __grid_constant__ akin_search_args args) {
    rescore_part<false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    rescore_of_fields(const __grid_constant__ akin_search_args args) {
    rescore_part<true>(args);
}

/* An octet for each field of each hit. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    explain_hits(const __grid_constant__ akin_explain_args args) {
    const akin_search_args &search = args.search;
    uint32_t item = thread_in_grid() / OCTET;
    if (item >= args.count * search.field_count)
        return;
    akin_listed_hit hit = args.hits[item / search.field_count];
    const akin_search_field &field = search.fields[item % search.field_count];
    double score =
        field_score(field, hit.query, akin_locate(&search.layout, search.segments, hit.slot));
    bool missing = isnan(score) || akin_given_weight(&search, &field, hit.query) == AKIN_MISSING;
    if (threadIdx.x % OCTET == 0)
        args.scores[item] = missing ? NAN : akin_round_score(score);
}
