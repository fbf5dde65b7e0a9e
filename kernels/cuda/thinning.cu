/* Takes needless copies out of a mask. Limited by reading the rows that are copies.
 *
 * Mapping: a thread for each item of the step. Rows come in whole tiles, so in the steps on rows
 *          every warp is full. */
#include "kernels/cuda/collective.cuh"

namespace {

/* The whole warp compares each of its rows in turn, so that it reads neighbouring words. */
__device__ void compare_row(const akin_thinning_args &args, uint32_t row) {
    uint32_t original = akin_likely_original(&args, row);
    bool is_copy = false;
    for (uint32_t left = __ballot_sync(WHOLE_WARP, original != row); left; left &= left - 1) {
        uint32_t turn = akin_lowest_bit(left);
        bool agrees = akin_rows_agree(&args, row - Warp::lane() + turn,
                                      __shfl_sync(WHOLE_WARP, original, static_cast<int>(turn)),
                                      Warp::lane(), AKIN_WARP);
        bool all_agree = __all_sync(WHOLE_WARP, agrees);
        is_copy = turn == Warp::lane() ? all_agree : is_copy;
    }
    akin_record_comparison(&args, row, is_copy);
}

/* A warp owns half a word of the mask. */
__device__ void drop_copy(const akin_thinning_args &args, uint32_t row) {
    uint32_t needless = __ballot_sync(WHOLE_WARP, akin_is_needless_copy(&args, row));
    if (Warp::lane() == 0)
        reinterpret_cast<uint32_t *>(args.mask)[row / AKIN_WARP] &= ~needless;
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    thin_mask(const __grid_constant__ akin_thinning_args args) {
    uint32_t item = thread_in_grid();
    if (item >= akin_thinning_items(&args))
        return;
    if (args.step == AKIN_CLEAR_BUCKETS)
        akin_clear_cell(&args, item);
    else if (args.step == AKIN_ELECT_ROWS)
        akin_elect_row(&args, item);
    else if (args.step == AKIN_COMPARE_ROWS)
        compare_row(args, item);
    else if (args.step == AKIN_CLOSE_BUCKETS)
        akin_close_bucket(&args, item);
    else
        drop_copy(args, item);
}
