/* The kernels that decide which rows are listed, other than the screens. Limited by latency. */
#include "kernels/cuda/select.cuh"

#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
constexpr int RESIDENT_BLOCKS = 8;
#else
constexpr int RESIDENT_BLOCKS = 4;
#endif

/* A block for each query. Those of a full pass all run at once, if the card has room for them. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, RESIDENT_BLOCKS)
    guess_threshold(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    uint32_t query = blockIdx.x;
    uint32_t keys = akin_guess_keys(&args, query), rank = akin_guess_rank(&args, query);
    if (keys < rank)
        return;
    uint64_t key = threshold_of_greatest(
        [&](uint32_t nth) { return akin_guess_key(&args, query, nth); }, keys, rank);
    if (threadIdx.x == 0)
        akin_take_guess(&args, query, key);
}

/* Block (x, y) takes a run of groups for query y, a thread for each in turn. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    list_rows(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    uint32_t first =
        args.generations[0].first_tile * AKIN_TILE_GROUPS + blockIdx.x * AKIN_LISTING_BLOCK_GROUPS;
    uint32_t end = min(first + AKIN_LISTING_BLOCK_GROUPS, akin_end_group(&args));
    for (uint32_t group = first + threadIdx.x; group < end; group += AKIN_BLOCK)
        akin_list_unscreened(&args, blockIdx.y, group);
}
