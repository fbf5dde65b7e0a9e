/* The Hopfield update's own kernels. kernels/common/hopfield.h has the scheme. Block (x, y) takes
 * part x of query y, unless a kernel says otherwise. */
#include "kernels/cuda/score.cuh"

namespace {

template <class T> struct Two { T first, second; };

template <class Op> struct Both {
    template <class T> __device__ Two<T> operator()(Two<T> a, Two<T> b) const {
        return {Op()(a.first, b.first), Op()(a.second, b.second)};
    }
};

struct Part {
    uint32_t query, first, end;
    size_t index;

    __device__ explicit Part(const akin_hopfield_args &args)
        : query(blockIdx.y), first(blockIdx.x * args.part_rows),
          end(min(first + args.part_rows, args.slab.count)),
          index(size_t{blockIdx.x} * args.queries.count + query) {
    }
};

constexpr uint32_t QUAD = 4;

template <class Value> struct alignas(QUAD * sizeof(Value)) Quad { Value values[QUAD]; };

/* Calls use(row, products, lengths) for each four rows of this thread. */
template <class Use>
__device__ __forceinline__ void each_quad(const akin_hopfield_args &args, const Part &part,
                                          Use use) {
    const float *products = args.products + size_t{part.query} * args.slab.count;
#pragma unroll 4
    for (uint32_t row = part.first + QUAD * threadIdx.x; row < part.end; row += QUAD * AKIN_BLOCK)
        use(row, *reinterpret_cast<const Quad<float> *>(products + row),
            *reinterpret_cast<const Quad<float> *>(args.lengths + row));
}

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

template <class Value>
__device__ __forceinline__ double sum_parts(const akin_hopfield_args &args, const double *factors,
                                            size_t at) {
    const auto *sums = static_cast<const Value *>(args.part_sums) + at;
    size_t stride = size_t{args.queries.count} * args.queries.pitch;
    double sum = 0;
#pragma unroll 16
    for (uint32_t part = 0; part < args.parts; part++)
        sum = fma(factors[part], double{sums[part * stride]}, sum);
    return sum;
}

} // namespace

/* Limited by memory. It reads a part's products two or three times, from cache after the first. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    soften(const __grid_constant__ akin_hopfield_args args) {
    Part part(args);
    Two<float> most = {-FLT_MAX, 0}; /* Product and length. */
    each_quad(args, part, [&](uint32_t, Quad<float> products, Quad<float> lengths) {
#pragma unroll
        for (uint32_t i = 0; i < QUAD; i++) {
            float length = lengths.values[i];
            if (length != AKIN_MISSING)
                most = Both<Greatest>()(
                    most, Two<float>{products.values[i] * akin_row_scale(&args, length), length});
        }
    });
    most = Block::reduce(most, Both<Greatest>());
    akin_softener softener = {most.first, akin_rate_of(&args, part.query)};

    float top = 1;
    if (args.rows_are_split) {
        top = akin_scale_of(akin_length_of(0));
        each_quad(args, part, [&](uint32_t, Quad<float> products, Quad<float> lengths) {
#pragma unroll
            for (uint32_t i = 0; i < QUAD; i++) {
                float length = lengths.values[i];
                float weight = akin_soft_weight(&args, &softener, products.values[i], length);
                top = fmaxf(top, weight * akin_scale_of(length));
            }
        });
        top = Block::reduce(top, Greatest());
    }

    bool coarse = args.precision == AKIN_HIGH_HALVES;
    uint16_t *weights = args.weights + size_t{part.query} * (coarse ? 1 : 2) * args.slab.count;
    float per_unit = AKIN_TOP_WEIGHT / top;
    Two<float> sums = {}; /* Of the weights, and of their squares. */
    each_quad(args, part, [&](uint32_t row, Quad<float> products, Quad<float> lengths) {
        Quad<uint16_t> high, low;
#pragma unroll
        for (uint32_t i = 0; i < QUAD; i++) {
            float length = lengths.values[i];
            float weight = akin_soft_weight(&args, &softener, products.values[i], length);
            sums = {sums.first + weight, fmaf(weight, weight, sums.second)};
            weight = weight * akin_row_scale(&args, length) * per_unit;
            uint16_t both[2];
            akin_put_halves(both, 1, coarse ? akin_dither(weight, row + i) : weight);
            high.values[i] = both[0];
            low.values[i] = both[1];
        }
        *reinterpret_cast<Quad<uint16_t> *>(weights + row) = high;
        if (!coarse)
            *reinterpret_cast<Quad<uint16_t> *>(weights + args.slab.count + row) = low;
    });
    sums = Block::reduce(sums, Both<Sum>());
    if (threadIdx.x == 0)
        args.of_parts[part.index] = {most.first * akin_query_scale(&args, part.query), sums.first,
                                     sums.second, most.second, 1.0 / per_unit};
}

/* Reads each pattern from memory once: an octet scores each of 32, and then each thread adds up 8
 * columns of them, from cache. Every warp works out the same weights, a lane for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 3)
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
        double fade = akin_fade(args.beta, &so_far, peak);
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

/* Block (x, y) has a thread for each of some columns of query y. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    merge_parts(const __grid_constant__ akin_hopfield_args args) {
    __shared__ double factors[AKIN_MOST_PARTS + 1]; /* The last is that of the running sums. */
    uint32_t query = blockIdx.y;
    if (threadIdx.x < AKIN_WARP) {
        auto of_part = [&](uint32_t part) {
            return part < args.parts ? args.of_parts[size_t{part} * args.queries.count + query]
                   : args.before     ? args.before[query]
                                     : akin_attention{};
        };
        double peak = -DBL_MAX, longest = 0;
#pragma unroll 4
        for (uint32_t part = threadIdx.x; part <= args.parts; part += AKIN_WARP) {
            akin_attention own = of_part(part);
            peak = own.total > 0 ? fmax(peak, own.peak) : peak;
            longest = fmax(longest, own.longest);
        }
        peak = Warp::reduce(peak, Greatest());
        Two<double> sums = {};
#pragma unroll 4
        for (uint32_t part = threadIdx.x; part <= args.parts; part += AKIN_WARP) {
            akin_attention own = of_part(part);
            double fade = akin_fade(args.beta, &own, peak);
            sums = {sums.first + fade * own.total, sums.second + fade * fade * own.squares};
            factors[part] = fade * own.unit;
        }
        sums = Warp::reduce(sums, Both<Sum>());
        longest = Warp::reduce(longest, Greatest());
        if (thread_in_grid() == 0)
            args.after[query] = {peak, sums.first, sums.second, longest, 1};
    }
    __syncthreads();
    for (uint32_t column = thread_in_grid(); column < args.dim; column += gridDim.x * AKIN_BLOCK) {
        size_t at = size_t{query} * args.queries.pitch + column;
        double sum = args.precision == AKIN_FLOAT64 ? sum_parts<double>(args, factors, at)
                                                    : sum_parts<float>(args, factors, at);
        args.sums[at] = args.before ? fma(args.sums[at], factors[args.parts], sum) : sum;
    }
}

/* A block for each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    conclude(const __grid_constant__ akin_hopfield_args args) {
    uint32_t query = blockIdx.x;
    size_t first = size_t{query} * args.queries.pitch;
    double total = args.after[query].total, per_total = total > 0 ? 1 / total : 0;
    Two<double> squares = {}; /* Of the result, and of its movement. */
#pragma unroll 4
    for (uint32_t column = threadIdx.x; column < args.dim; column += AKIN_BLOCK) {
        float value = akin_hopfield_value(args.sums[first + column] * per_total);
        double moved = value - args.queries.exact[first + column];
        args.out[size_t{query} * args.dim + column] = value;
        squares = {squares.first + double{value} * value, squares.second + moved * moved};
    }
    squares = Block::reduce(squares, Both<Sum>());
    if (threadIdx.x == 0)
        args.outcomes[query] = akin_make_outcome(&args, query, squares.first, squares.second);
}
