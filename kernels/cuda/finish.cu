/* From the queries' lists to their exact hits. Limited by latency for a few queries, and by reading
 * rows for many.
 *
 * Mapping: a block for each query, except in rescore. Its blocks share out the rows of all the
 *          queries, so that a heavy query does not hold up the pass. */
#include "kernels/cuda/select.cuh"
#include "kernels/cuda/weeding.cuh"

namespace {

static_assert(uint32_t{AKIN_ITEM_ROWS} == AKIN_BLOCK_OCTETS, "an octet for each row of an item");

/* Copies the most promising entries to `picks`, and returns a value that just these reach. */
__device__ uint64_t pick(const akin_search_args &args, uint32_t query, akin_picking picking,
                         uint64_t *picks) {
    if (picking.count == 0)
        return 0;
    return copy_greatest(akin_list_of(&args, query), picking.among, picking.count, picks);
}

/* Queues the entries of a query's work from `first` to `end`. Only thread 0 needs `wanted`. */
__device__ void enqueue(const akin_search_args &args, uint32_t query, uint32_t first, uint32_t end,
                        bool wanted) {
    __shared__ uint32_t at, items;
    if (threadIdx.x == 0) {
        items = wanted ? akin_items_for(end - first) : 0;
        at = items ? atomicAdd(&args.pass->items[args.round], items) : 0;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < items; i += AKIN_BLOCK)
        args.queue[at + i] = akin_nth_item(query, first, end, i);
}

/* An octet replaces an entry by its hit, or by 0 if weeding rules that out. */
template <bool FIELDS, bool WEEDS = false>
__device__ __forceinline__ void score_entry(const akin_search_args &args, uint32_t query,
                                            uint64_t entry, uint64_t *to) {
    uint32_t slot = akin_entry_slot(entry);
    bool is_weed =
        WEEDS && args.states[query].threshold && !may_reach_threshold<FIELDS>(args, query, slot);
    akin_hit hit = is_weed ? 0 : score_slot<FIELDS>(args, query, slot);
    if (threadIdx.x % OCTET == 0)
        *to = hit;
}

/* Moves the entries that still need scores to the query's work, from `first` on, and returns where
 * they end. If nearly all survive at the beginning of a long list, the rest stay where they are,
 * since one block would take longer to sift them than the whole card takes to score them. */
__device__ __forceinline__ uint32_t keep_survivors(const akin_search_args &args, uint32_t query,
                                                   akin_hit threshold, uint64_t least_pick,
                                                   uint32_t first, uint32_t *survivors) {
    akin_cutoffs cutoffs = akin_cutoffs_for(&args, query, threshold);
    akin_picking picking = akin_picking_of(&args, query);
    uint64_t *work = akin_work_of(&args, query), *list = akin_list_of(&args, query);
    uint32_t own = 0, rest = akin_list_length(&args, query) - picking.among;
    uint32_t end = first + copy_if(list, picking.among, work + first, [&](uint64_t entry) {
                       bool survives = akin_entry_survives(&cutoffs, entry);
                       own += survives;
                       return survives && entry < least_pick;
                   });
    *survivors = Block::reduce(own, Sum());
    list += picking.among;
    auto gap = static_cast<uint32_t>(list - (work + end));
    if (rest > gap && *survivors >= picking.among - picking.among / 8) {
        for (uint32_t i = threadIdx.x; i < gap; i += AKIN_BLOCK)
            work[end + i] = list[rest - gap + i];
    } else {
        rest = copy_if(list, rest, work + end,
                       [&](uint64_t entry) { return akin_entry_survives(&cutoffs, entry); });
    }
    *survivors += rest;
    return end + rest;
}

template <bool FIELDS>
__device__ __forceinline__ void find_threshold_of(const akin_search_args &args) {
    __shared__ uint64_t own_picks[AKIN_MOST_PICKS_OF_A_TASK];
    await_earlier_kernels();
    uint32_t query = blockIdx.x, k = akin_k_of(&args, query);
    akin_query_state *state = args.states + query;
    akin_picking picking = akin_picking_of(&args, query);
    akin_hit threshold = state->threshold;
    uint64_t least_pick = state->least_pick;
    uint64_t *work = akin_work_of(&args, query),
             *picks = args.picks_in_own_kernel ? work : own_picks;
    if (!args.picks_in_own_kernel) {
        if (!FIELDS)
            warm_query(args, query);
        least_pick = pick(args, query, picking, picks);
        copies_wait<0>();
        for (uint32_t i = threadIdx.x / OCTET; i < picking.count; i += AKIN_BLOCK_OCTETS)
            score_entry<FIELDS>(args, query, picks[i], &picks[i]);
        __syncthreads();
    }
    uint32_t kept = copy_reaching(picks, picking.count, picks, 0);
    akin_hit proved = kept >= k ? threshold_of_greatest(keys_in(picks), kept, k) : 0;
    threshold = Greatest()(threshold, proved);
    kept = copy_reaching(picks, kept, work, threshold);

    uint32_t survivors;
    uint32_t end = keep_survivors(args, query, threshold, least_pick, kept, &survivors);
    if (threadIdx.x == 0) {
        state->threshold = threshold;
        state->proved = proved;
    }
    enqueue(args, query, kept, end,
            threadIdx.x == 0 && akin_admit_survivors(&args, query, survivors, kept, end));
}

/* A block takes a run of the queue, so that the same query stays in its cache. Its warps go on
 * without waiting for each other, and each has its next entries on the way. */
template <bool FIELDS, bool WEEDS>
__device__ __forceinline__ void rescore_queue(const akin_search_args &args) {
    await_earlier_kernels();
    uint32_t items = args.pass->items[args.round], each = (items + gridDim.x - 1) / gridDim.x;
    uint32_t first = blockIdx.x * each, end = min(first + each, items), own = threadIdx.x / OCTET;
    if (first >= end)
        return;
    auto place_of = [&](akin_work_item item) {
        return akin_work_of(&args, item.query) + item.first + own;
    };
    auto entry_of = [&](akin_work_item item) { return own < item.count ? *place_of(item) : 0; };
    akin_work_item item = args.queue[first], next = args.queue[min(first + 1, end - 1)];
    uint64_t entry = entry_of(item);
    if (!FIELDS && !WEEDS)
        warm_query(args, item.query);
    for (uint32_t at = first; at < end; at++) {
        uint64_t next_entry = at + 1 < end ? entry_of(next) : 0;
        akin_work_item after_next = args.queue[min(at + 2, end - 1)];
        if (entry)
            score_entry<FIELDS, WEEDS>(args, item.query, entry, place_of(item));
        item = next;
        next = after_next;
        entry = next_entry;
    }
    copies_wait<0>();
}

__device__ __forceinline__ void sort_hits_of(const akin_search_args &args, uint32_t query) {
    constexpr uint32_t SORTING_ROOM = 2048;
    __shared__ uint64_t room[SORTING_ROOM];
    const akin_query_state state = args.states[query];
    akin_hit *work = akin_work_of(&args, query),
             *hits = state.work_length <= SORTING_ROOM ? room : work;
    uint32_t found = copy_reaching(work, state.work_length, hits, state.threshold);
    __syncthreads();
    if (threadIdx.x == 0)
        akin_count_hits(&args, query, found);
    sort_greatest(hits, found, min(found, akin_k_of(&args, query)), akin_hits_of(&args, query),
                  room);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    pick_rows(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    uint32_t query = blockIdx.x;
    akin_picking picking = akin_picking_of(&args, query);
    uint64_t least_pick = pick(args, query, picking, akin_work_of(&args, query));
    if (threadIdx.x == 0)
        args.states[query].least_pick = least_pick;
    enqueue(args, query, 0, picking.count, true);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 3)
    find_threshold(const __grid_constant__ akin_search_args args) {
    find_threshold_of<false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    find_threshold_of_fields(const __grid_constant__ akin_search_args args) {
    find_threshold_of<true>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, AKIN_RESCORING_BLOCKS)
    rescore(const __grid_constant__ akin_search_args args) {
    rescore_queue<false, false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    rescore_of_fields(const __grid_constant__ akin_search_args args) {
    rescore_queue<true, false>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, AKIN_RESCORING_BLOCKS)
    weed(const __grid_constant__ akin_search_args args) {
    rescore_queue<false, true>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    weed_of_fields(const __grid_constant__ akin_search_args args) {
    rescore_queue<true, true>(args);
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 4)
    sort_hits(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    uint32_t query = blockIdx.x;
    if (args.states[query].outcome == AKIN_ANSWERED)
        sort_hits_of(args, query);
    if (!args.unpacked)
        return;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < args.k; i += AKIN_BLOCK)
        akin_unpack_place(&args, query, i);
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
    akin_place place = akin_locate(&search.layout, search.segments, hit.slot);
    double score = field_score(field, hit.query, place, exact_sums(hit.query, place));
    bool missing = isnan(score) || akin_given_weight(&search, &field, hit.query) == AKIN_MISSING;
    if (threadIdx.x % OCTET == 0)
        args.scores[item] = missing ? NAN : akin_round_score(score);
}
