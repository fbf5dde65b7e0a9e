/* From upper bounds and a threshold to exact hits. Limited by latency for a few queries, and by
 * reading upper bounds and rows for many. However little the upper bounds prune, it works in the
 * memory that kernels/common/search.h gives it. */
#include "kernels/cuda/query.cuh"
#include "kernels/cuda/score.cuh"
#include "kernels/cuda/select.cuh"

namespace {

constexpr uint32_t BOUNDS_AT_ONCE = 16; /* Loads that a thread keeps in flight. */
constexpr uint32_t GAVE_UP = UINT32_MAX;

/* The rows that wait for a score: single slots from the front, whole groups from the back. */
struct Queue {
    /* Groups that are checked in one round. */
    static constexpr uint32_t ROUND_GROUPS = BOUNDS_AT_ONCE * AKIN_BLOCK;
    static constexpr uint32_t FEW_ROWS = 4, SPARE = 1024; /* For groups that take several slots. */
    static constexpr uint32_t CAPACITY = ROUND_GROUPS + AKIN_RESCORE_BATCH + SPARE;
    union {
        uint32_t entries[CAPACITY];
        uint64_t sorting_room[CAPACITY / 2];
    };
    uint32_t slots, groups, spares_taken;

    __device__ void clear() {
        slots = groups = spares_taken = 0;
    }

    __device__ void add_slot(uint32_t slot) {
        entries[atomicAdd(&slots, 1u)] = slot;
    }

    /* Queues at least these rows of a group. */
    __device__ void add_rows(uint32_t group, uint64_t rows) {
        uint32_t count = __popcll(rows);
        if (count > FEW_ROWS ||
            (count > 1 && atomicAdd(&spares_taken, count - 1) + count - 1 > SPARE)) {
            entries[CAPACITY - 1 - atomicAdd(&groups, 1u)] = group;
            return;
        }
        for (; rows; rows &= rows - 1)
            add_slot(group * AKIN_GROUP_ROWS + akin_lowest_bit(rows));
    }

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

/* One block's share of a query, and the best hits found there so far. */
template <bool FIELDS> struct Part {
    const akin_search_args &args;
    const Query &query;
    Queue &queue;
    uint32_t &count;
    akin_hit *list;
    akin_hit threshold = 0;
    uint32_t cutoffs[2] = {};
    uint32_t rescored = 0; /* Rows that this octet has scored. */
    uint32_t allowance = args.part_allowance;

    __device__ uint32_t group_at(uint32_t nth) const {
        return Query::group_at(args.generations[0].first_tile, nth);
    }

    __device__ void set_threshold(akin_hit hit) {
        threshold = hit;
#pragma unroll
        for (uint32_t generation = 0; generation < 2; generation++)
            cutoffs[generation] = akin_bound_cutoff(
                args.layout.metric, &args.generations[generation].terms[query.index], threshold);
    }

    __device__ void check_upper_bounds(uint32_t group, akin_group_bounds upper_bounds) {
        uint32_t cutoff = akin_generation_of(&args, group) ? cutoffs[1] : cutoffs[0];
        if (akin_bound_ceiling(upper_bounds.best) < cutoff)
            return;
        if (akin_bound_ceiling(upper_bounds.second) < cutoff) {
            queue.add_slot(group * AKIN_GROUP_ROWS + akin_bound_position(upper_bounds.best));
            return;
        }
        uint64_t rows = query.mask[group];
        if (args.thirds && akin_bound_ceiling(args.thirds[query.first_bound + group]) < cutoff)
            rows &= akin_crossings(upper_bounds);
        queue.add_rows(group, rows);
    }

    /* Queues the rows that reach the threshold, in one round of this part's groups from `first`
     * on. */
    __device__ void fill_queue(uint32_t first) {
        uint32_t own = group_at(first + threadIdx.x), stride = AKIN_BLOCK * gridDim.x;
        if (!args.upper_bounds) {
            for (uint32_t i = 0; i < BOUNDS_AT_ONCE && own < query.end_group; i++, own += stride)
                if (!args.bests ||
                    akin_hit_reaches(args.bests[query.first_bound + own].most, threshold))
                    queue.add_rows(own, query.mask[own]);
            return;
        }
        akin_group_bounds upper_bounds[BOUNDS_AT_ONCE];
#pragma unroll
        for (uint32_t i = 0, group = own; i < BOUNDS_AT_ONCE; i++, group += stride)
            upper_bounds[i] = group < query.end_group
                                  ? args.upper_bounds[query.first_bound + group]
                                  : akin_group_bounds{AKIN_NO_BOUND, AKIN_NO_BOUND};
#pragma unroll
        for (uint32_t i = 0; i < BOUNDS_AT_ONCE; i++)
            check_upper_bounds(own + i * stride, upper_bounds[i]);
    }

    /* Cuts the list back to its best k, which also raises the threshold. */
    __device__ void cut_back(uint32_t listed) {
        set_threshold(Greatest()(threshold, keep_greatest(list, listed, query.k)));
        if (threadIdx.x == 0)
            count = query.k;
        __syncthreads();
    }

    /* Reads the count between two barriers, so that all threads see one value. */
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
            for (uint32_t row = first + threadIdx.x / OCTET; row < end; row += AKIN_BLOCK_OCTETS) {
                uint32_t slot = queue.slot_at(row);
                if (slot < range.first_slot ||
                    (row >= queue.slots && !akin_mask_shows(query.mask, slot)))
                    continue;
                rescored++;
                akin_hit hit = score_slot<FIELDS>(args, query.index, square, slot);
                if (threadIdx.x % OCTET == 0 && hit >= threshold && hit < range.ceiling)
                    list[atomicAdd(&count, 1u)] = hit;
            }
        }
    }

    /* Returns whether the part may re-score so many rows in all. */
    __device__ bool is_allowed(uint32_t rows) {
        if (rows <= allowance)
            return true;
        uint32_t more = rows - allowance;
        allowance = rows;
        return rows / (1 + AKIN_MOST_BORROWED) <= args.part_allowance &&
               __syncthreads_or(threadIdx.x == 0 &&
                                atomicAdd(&args.states->borrowed, more) + more <=
                                    args.spare_allowance);
    }

    /* Returns how many hits it leaves in the list, or GAVE_UP. */
    __device__ uint32_t search() {
        if (threadIdx.x == 0) {
            count = 0;
            queue.clear();
        }
        set_threshold(
            Greatest()(query.state->threshold, akin_range_of(&args, query.index).threshold));
        /* Rows are scored only when a batch has gathered, so that their loads overlap. Beyond the
         * allowance they are only counted. */
        uint32_t wanted = 0;
        bool gave_up = false;
        for (uint32_t next = 0; group_at(next) < query.end_group;) {
            __syncthreads();
            fill_queue(next);
            next += Queue::ROUND_GROUPS;
            __syncthreads();
            uint32_t rows = queue.rows();
            if (rows <= AKIN_RESCORE_BATCH && group_at(next) < query.end_group)
                continue;
            wanted += rows;
            gave_up = gave_up || !is_allowed(wanted);
            if (!gave_up)
                score_queue(rows);
            else if (threadIdx.x == 0)
                rescored += rows;
            __syncthreads();
            if (threadIdx.x == 0)
                queue.clear();
        }
        if (wanted == 0)
            return 0;
        if (uint32_t all = Block::reduce(threadIdx.x % OCTET ? 0 : rescored, Sum());
            threadIdx.x == 0)
            atomicAdd(&query.state->rescored, all);
        return gave_up ? GAVE_UP : settled_count();
    }
};

template <bool FIELDS> __device__ __forceinline__ void rescore_part(const akin_search_args &args) {
    __shared__ Queue queue;
    __shared__ uint32_t count;
    await_earlier_kernels();
    Query query(args);
    if (query.state->validation != AKIN_VALID)
        return;
    if (!FIELDS)
        warm_query(args, query.index);
    akin_hit *list = query.work + size_t{blockIdx.x} * args.part_capacity;
    uint32_t found = Part<FIELDS>{args, query, queue, count, list}.search();
    copies_wait<0>();
    if (found == GAVE_UP) {
        query.state->gave_up = 1;
        return;
    }
    if (args.parts > 1) {
        akin_hit *merged = query.work + size_t{args.parts} * args.part_capacity;
        if (found > query.k)
            keep_greatest(list, found, query.k);
        found = query.submit_hits(list, min(found, query.k), merged);
        list = merged;
    }
    if (found == Query::NOT_LAST)
        return;
    uint32_t hits = min(found, query.k);
    if (threadIdx.x == 0)
        query.state->hits = hits;
    sort_greatest(list, found, hits, akin_hits_of(&args, query.index), queue.sorting_room);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 3)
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
