/* The kernels that take vectors in and out: storing, fetching and averaging. All are
 * limited by memory or by latency. kernels/common/kernels.h has their arguments. */
#include "kernels/cuda/score.cuh"

namespace {

__device__ double outlier_square(const akin_average_args &args) {
    auto add = [](akin_sizes a, akin_sizes b) -> akin_sizes {
        return {a.exponents + b.exponents, a.rows + b.rows};
    };
    akin_sizes sizes = {};
    for (uint32_t i = threadIdx.x; i < args.count; i += AKIN_BLOCK)
        sizes = add(sizes, akin_size_of(*akin_square_at(&args.layout, args.sample[i])));
    return akin_outlier_square(args.layout.metric, Block::reduce(sizes, add));
}

} // namespace

/* A thread for each 16 bytes, to or from the host. Between kernels, a copy by the copy engine costs
 * some 3 microseconds more. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    copy_bytes(const __grid_constant__ akin_copy_args args) {
    static_assert(sizeof(uint4) == AKIN_COPY_ALIGNMENT, "one load and one store");
    uint32_t index = thread_in_grid(), whole = args.bytes / sizeof(uint4);
    await_earlier_kernels();
    if (index < whole)
        static_cast<uint4 *>(args.to)[index] = static_cast<const uint4 *>(args.from)[index];
    if (uint32_t at = whole * sizeof(uint4) + index; at < args.bytes)
        static_cast<char *>(args.to)[at] = static_cast<const char *>(args.from)[at];
}

/* A warp for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    store_rows(const __grid_constant__ akin_store_args args) {
    const akin_layout &layout = args.layout;
    uint32_t index = row_of_warp();
    if (index >= args.count)
        return;
    akin_place place = args.places[index];
    void *row = akin_row_at(&layout, place);

    uint32_t validation = AKIN_VALID;
    bool nonzero = false, present = akin_has_input(&args, index);
    for (uint32_t column = Warp::lane(); column < layout.row_pitch; column += AKIN_WARP) {
        size_t at = size_t{index} * layout.dim + column;
        double value =
            present && column < layout.dim ? akin_load(args.input_type, args.input, at) : 0;
        validation =
            min(validation, akin_validation(column, akin_store(layout.type, row, column, value)));
        nonzero |= value != 0;
    }
    __syncwarp();
    double square = ordered_square(
        layout.row_pitch, [&](uint32_t column) { return akin_load(layout.type, row, column); });
    validation = Warp::reduce(validation, Least());
    if (__any_sync(WHOLE_WARP, nonzero) && square == 0 && validation == AKIN_VALID)
        validation = akin_validation(0, AKIN_FLAW_VANISHES);
    if (Warp::lane() == 0) {
        *akin_square_at(&layout, place) = present ? square : AKIN_MISSING;
        args.validations[index] = validation;
    }
}

/* A warp for each row. It goes byte by byte, since the rows that it writes are not aligned. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    fetch_rows(const __grid_constant__ akin_fetch_args args) {
    uint32_t index = row_of_warp();
    if (index >= args.count)
        return;
    akin_place place = args.places[index];
    const auto *row = static_cast<const uint8_t *>(akin_row_at(&args.layout, place));
    for (uint32_t at = Warp::lane(); at < args.bytes; at += AKIN_WARP)
        args.output[size_t{index} * args.pitch + at] = row[at];
    if (args.present && Warp::lane() == 0)
        args.present[size_t{index} * args.pitch] =
            *akin_square_at(&args.layout, place) != AKIN_MISSING;
}

/* A block for each 8 columns; its 32 octets share out the sample. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    average_rows(const __grid_constant__ akin_average_args args) {
    __shared__ double sums[AKIN_BLOCK];
    const akin_layout &layout = args.layout;
    uint32_t column = blockIdx.x * OCTET + threadIdx.x % OCTET;
    double outlier = outlier_square(args), sum = 0;
    uint32_t rows = 0;
    for (uint32_t i = threadIdx.x / OCTET; i < args.count; i += AKIN_BLOCK / OCTET) {
        akin_place place = args.sample[i];
        double square = *akin_square_at(&layout, place);
        bool counts = square != AKIN_MISSING && square < outlier;
        rows += counts;
        if (counts && column < layout.dim)
            sum += akin_load(layout.type, akin_row_at(&layout, place), column) *
                   akin_unit_factor(layout.metric, square);
    }
    rows = Block::reduce(rows, Sum()) / OCTET;
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= OCTET)
        return;
    for (uint32_t other = threadIdx.x + OCTET; other < AKIN_BLOCK; other += OCTET)
        sum += sums[other];
    args.centre[column] = static_cast<float>(sum / max(rows, 1u));
}
