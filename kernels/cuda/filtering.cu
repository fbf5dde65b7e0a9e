/* Makes the masks of a pass's deferred filters. Limited by latency for a few, and by reading keys
 * from the cache for many.
 *
 * Mapping: row y of the grid takes filter y, unless a kernel says otherwise. */
#include "kernels/common/filtering.h"
#include "kernels/cuda/collective.cuh"

/* A thread for each 32 slots. A block takes every gridDim.y-th filter, and finds the keys of the
 * later ones in its own cache. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 3)
    make_masks(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    if (thread_in_grid() >= akin_mask_half_words(&args))
        return;
    for (uint32_t filter = blockIdx.y; filter < args.filter_count; filter += gridDim.y)
        akin_make_mask_words(&args, filter, thread_in_grid());
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    mark_slots(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    const akin_pass_filter &filter = args.filters[blockIdx.y];
    for (uint32_t i = thread_in_grid(); i < filter.slot_count; i += gridDim.x * AKIN_BLOCK)
        akin_mark_slot(&args, blockIdx.y, filter.slots[i]);
}

/* Here row y takes query y. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    list_slots(const __grid_constant__ akin_search_args args) {
    await_earlier_kernels();
    const akin_pass_filter &filter = *akin_filter_of(&args, blockIdx.y);
    for (uint32_t i = thread_in_grid(); i < filter.slot_count; i += gridDim.x * AKIN_BLOCK)
        akin_list_slot(&args, blockIdx.y, filter.slots[i]);
}
