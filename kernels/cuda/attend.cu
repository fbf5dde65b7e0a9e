/* The Hopfield update of a few queries, which is limited by memory and so reads each pattern once.
 * kernels/common/hopfield.h has the scheme. Block (x, y) takes part x of query y. */
#include "kernels/cuda/score.cuh"

namespace {

struct Part {
    uint32_t query, first, end;
    size_t index;

    __device__ explicit Part(const akin_hopfield_args &args)
        : query(blockIdx.y), first(blockIdx.x * args.part_rows),
          end(min(first + args.part_rows, args.slab.count)),
          index(size_t{blockIdx.x} * args.queries.count + query) {
    }
};

/* Adds the weighted rows from `first` on to this thread's columns of `sums`, once those have faded.
 */
template <class Row>
__device__ __forceinline__ void add_rows(const akin_layout &layout, const char *first,
                                         const double *weights, double fade, double *sums) {
    for (uint32_t column = threadIdx.x * AKIN_ROW_STEP; column < layout.row_pitch;
         column += AKIN_BLOCK * AKIN_ROW_STEP) {
        double fresh[AKIN_ROW_STEP] = {};
#pragma unroll 8
        for (uint32_t row = 0; row < AKIN_ATTENDED_ROWS; row++) {
            Row x = Row::at(first + size_t{row} * layout.row_bytes, column);
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
                fresh[i] = fma(weights[row], x[i], fresh[i]);
        }
        auto *own = reinterpret_cast<Step<double> *>(sums + column);
        Step<double> step = fade > 0 ? *own : Step<double>{};
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
            step.values[i] = fma(step.values[i], fade, fresh[i]);
        *own = step;
    }
}

constexpr uint32_t BATCH = 8; /* Rows that a block holds in registers. */
using Batch = Lanes<BATCH>;

/* Each lane gets its warp's sum of the value whose index is its place among 8 lanes. */
__device__ __forceinline__ float sum_across(float (&values)[BATCH]) {
#pragma unroll
    for (uint32_t left = BATCH / 2; left; left /= 2) {
        bool upper = Warp::lane() & left;
#pragma unroll
        for (uint32_t i = 0; i < left; i++)
            values[i] = (upper ? values[i + left] : values[i]) +
                        Warp::swap(upper ? values[i] : values[i + left], left);
    }
#pragma unroll
    for (uint32_t distance = BATCH; distance < AKIN_WARP; distance *= 2)
        values[0] += Warp::swap(values[0], distance);
    return values[0];
}

__device__ __forceinline__ void load_batch(const akin_layout &layout, const void *first,
                                           uint32_t column, float (&x)[BATCH][AKIN_ROW_STEP]) {
    with_type(layout.type, [&](auto stored) {
#pragma unroll
        for (uint32_t row = 0; row < BATCH; row++) {
            auto step = decltype(stored)::at(
                static_cast<const char *>(first) + size_t{row} * layout.row_bytes, column);
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
                x[row][i] = static_cast<float>(step[i]);
        }
    });
}

} // namespace

/* An octet (8 threads) scores each of 32 patterns, and then each thread adds up 8 columns of them,
 * from cache. Every warp works out the same weights, a lane for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, AKIN_ATTENDING_BLOCKS)
    attend(const __grid_constant__ akin_hopfield_args args) {
    static_assert(uint32_t{AKIN_ATTENDED_ROWS} == AKIN_BLOCK_OCTETS, "an octet for each row");
    __shared__ double products[AKIN_ATTENDED_ROWS], weights[AKIN_ATTENDED_ROWS];
    Part part(args);
    const akin_layout &layout = *args.slab.fields.layouts;
    const double *query = args.queries.exact + size_t{part.query} * args.queries.pitch;
    double *sums = static_cast<double *>(args.part_sums) + part.index * args.queries.pitch;
    akin_attention so_far = {0, 0, 0, 0, 1};
    for (uint32_t first = part.first; first < part.end; first += AKIN_ATTENDED_ROWS) {
        uint32_t row = first + threadIdx.x / OCTET;
        double square = akin_square_of_row(&args.slab, row);
        double product = row_sum(layout, false, akin_place_of_row(&args.slab, row), query);
        if (threadIdx.x % OCTET == 0)
            products[threadIdx.x / OCTET] = square == AKIN_MISSING ? -DBL_MAX : product;
        __syncthreads();

        product = products[Warp::lane()];
        double peak =
            fmax(Warp::reduce(product, Greatest()), so_far.total > 0 ? so_far.peak : -DBL_MAX);
        double weight = product == -DBL_MAX ? 0 : exp(args.beta * (product - peak));
        double fade = akin_peak_rescaling(args.beta, &so_far, peak);
        so_far.total = so_far.total * fade + Warp::reduce(weight, Sum());
        so_far.peak = peak;
        if (threadIdx.x < AKIN_ATTENDED_ROWS)
            weights[threadIdx.x] = weight;
        __syncthreads();

        const void *rows = akin_row_at(&layout, akin_place_of_row(&args.slab, first));
        with_type(layout.type, [&](auto stored) {
            add_rows<decltype(stored)>(layout, static_cast<const char *>(rows), weights, fade,
                                       sums);
        });
    }
    if (threadIdx.x == 0)
        args.of_parts[part.index] = so_far;
}

/* Each thread keeps 8 columns of the query, of the sums and of a batch of rows. Every 8 lanes work
 * out the same weights, a lane for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, AKIN_FLOAT32_BLOCKS)
    attend_in_float32(const __grid_constant__ akin_hopfield_args args) {
    static_assert(AKIN_FLOAT32_MOST_DIM == AKIN_BLOCK * AKIN_ROW_STEP, "the block spans a row");
    /* Batches alternate between two buffers, so that each batch needs only one barrier. */
    __shared__ float of_warps[2][AKIN_BLOCK_WARPS][BATCH];
    Part part(args);
    const akin_layout &layout = *args.slab.fields.layouts;
    const akin_query_facts *facts = &args.queries.facts[part.query];
    bool has_columns = threadIdx.x * AKIN_ROW_STEP < layout.row_pitch;
    uint32_t column = has_columns ? threadIdx.x * AKIN_ROW_STEP : 0;

    const double *exact = args.queries.exact + size_t{part.query} * args.queries.pitch + column;
    float per_scale = has_columns ? 1 / akin_scale_of(facts->length) : 0;
    float rate = akin_rate_of(args.beta, facts), query[AKIN_ROW_STEP], sums[AKIN_ROW_STEP] = {};
#pragma unroll
    for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
        query[i] = static_cast<float>(exact[i]) * per_scale;

    akin_tile_weights own = akin_no_weights();
    double longest_square = 0;
    for (uint32_t first = part.first; first < part.end; first += BATCH) {
        double square = akin_square_of_row(&args.slab, first + Batch::lane());
        float x[BATCH][AKIN_ROW_STEP], products[BATCH] = {};
        load_batch(layout, akin_row_at(&layout, akin_place_of_row(&args.slab, first)), column, x);
#pragma unroll
        for (uint32_t i = 0; i < BATCH * AKIN_ROW_STEP; i++)
            products[i % BATCH] =
                fmaf(query[i / BATCH], x[i % BATCH][i / BATCH], products[i % BATCH]);
        auto &shared = of_warps[first / BATCH % 2];
        float product = sum_across(products);
        if (Warp::lane() < BATCH)
            shared[threadIdx.x / AKIN_WARP][Warp::lane()] = product;
        __syncthreads();

        product = square == AKIN_MISSING ? -INFINITY : 0;
#pragma unroll
        for (const auto &of_warp : shared)
            product += of_warp[Batch::lane()];
        float peak = fmaxf(own.peak, Batch::reduce(product, Greatest()));
        float fade = akin_soft_weight(own.peak, peak, rate);
        float weight = akin_soft_weight(product, peak, rate), fresh[AKIN_ROW_STEP] = {};
        own.peak = peak;
        own.total = fmaf(own.total, fade, weight);
        own.squares = fmaf(own.squares, fade * fade, weight * weight);
        longest_square = fmax(longest_square, square);
#pragma unroll
        for (uint32_t row = 0; row < BATCH; row++) {
            float of_row = __shfl_sync(WHOLE_WARP, weight, row);
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
                fresh[i] = fmaf(of_row, x[row][i], fresh[i]);
        }
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
            sums[i] = fmaf(sums[i], fade, fresh[i]);
    }

    own.total = Batch::reduce(own.total, Sum());
    own.squares = Batch::reduce(own.squares, Sum());
    own.longest = Batch::reduce(akin_length_of(longest_square), Greatest());
    if (threadIdx.x == 0)
        args.of_parts[part.index] = akin_attention_of(&own, facts, 1);
    Step<double> wide;
#pragma unroll
    for (uint32_t i = 0; i < AKIN_ROW_STEP; i++)
        wide.values[i] = sums[i];
    double *out = static_cast<double *>(args.part_sums) + part.index * args.queries.pitch;
    if (has_columns)
        *reinterpret_cast<Step<double> *>(out + column) = wide;
}
