/* What comes between and after the products of a Hopfield update. kernels/common/hopfield.h has the
 * scheme. All of it is limited by latency. */
#include "kernels/cuda/score.cuh"

namespace {

template <class T> struct Two { T first, second; };

template <class Op> struct Both {
    template <class T> __device__ Two<T> operator()(Two<T> a, Two<T> b) const {
        return {Op()(a.first, b.first), Op()(a.second, b.second)};
    }
};

/* A warp multiplies a tile of halves. */
__device__ __forceinline__ void scale_tile(uint16_t *tile, float factor) {
    static_assert(AKIN_TILE_ROWS == AKIN_WARP * AKIN_ROW_STEP, "a step for each lane");
    auto *own = reinterpret_cast<Step<uint16_t> *>(tile) + Warp::lane();
    Step<uint16_t> step = *own;
#pragma unroll
    for (uint16_t &value : step.values)
        value = akin_f16_bits(akin_f16_value(value) * factor);
    *own = step;
}

template <class Value> struct alignas(16) Quad { Value values[AKIN_MERGED_COLUMNS]; };

/* Of every `step`-th part from `first` on. */
template <class Value>
__device__ __forceinline__ Quad<double> sum_parts(const akin_hopfield_args &args,
                                                  const double *factors, size_t at, uint32_t first,
                                                  uint32_t step) {
    constexpr uint32_t AT_ONCE = 32 / sizeof(Value);
    const auto *sums = static_cast<const Value *>(args.part_sums) + at;
    size_t stride = size_t{args.queries.count} * args.queries.pitch;
    Quad<double> all = {};
    for (; first < args.parts; first += AT_ONCE * step) {
        Quad<Value> quads[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0, part = first; i < AT_ONCE; i++, part += step)
            quads[i] = part < args.parts
                           ? *reinterpret_cast<const Quad<Value> *>(sums + part * stride)
                           : Quad<Value>{};
#pragma unroll
        for (uint32_t i = 0, part = first; i < AT_ONCE; i++, part += step)
#pragma unroll
            for (uint32_t c = 0; c < AKIN_MERGED_COLUMNS; c++)
                all.values[c] =
                    fma(factors[min(part, args.parts)], double{quads[i].values[c]}, all.values[c]);
    }
    return all;
}

/* Sets the factor of each part and then that of the running sums, and returns the totals. */
__device__ __forceinline__ akin_attention weigh_parts(const akin_hopfield_args &args,
                                                      uint32_t query, double *factors) {
    auto of_part = [&](uint32_t part) {
        return part < args.parts ? args.of_parts[size_t{part} * args.queries.count + query]
               : args.before     ? args.before[query]
                                 : akin_attention{};
    };
    Two<double> most = {-DBL_MAX, 0}, sums = {}; /* Peak and length; weights and their squares. */
    for (uint32_t part = threadIdx.x; part <= args.parts; part += AKIN_BLOCK) {
        akin_attention own = of_part(part);
        most =
            Both<Greatest>()(most, Two<double>{own.total > 0 ? own.peak : -DBL_MAX, own.longest});
    }
    most = Block::reduce(most, Both<Greatest>());
    for (uint32_t part = threadIdx.x; part <= args.parts; part += AKIN_BLOCK) {
        akin_attention own = of_part(part);
        double fade = akin_peak_rescaling(args.beta, &own, most.first);
        sums = {sums.first + fade * own.total, sums.second + fade * fade * own.squares};
        factors[part] = fade * own.unit;
    }
    sums = Block::reduce(sums, Both<Sum>()); /* Its barriers publish the factors too. */
    return {most.first, sums.first, sums.second, most.second, 1};
}

} // namespace

/* A warp for each part of each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    align_weights(const __grid_constant__ akin_hopfield_args args) {
    const akin_softmax_epilogue &how = args.softmax;
    uint32_t index = row_of_warp(), query = index % args.queries.count;
    uint32_t part = index / args.queries.count, count = args.slab.count / AKIN_TILE_ROWS;
    if (part >= args.parts)
        return;
    uint32_t begin = part * (args.part_rows / AKIN_TILE_ROWS);
    uint32_t end = min(begin + args.part_rows / AKIN_TILE_ROWS, count);
    const akin_tile_weights *tiles = how.tiles + size_t{query} * count;
    float rate = akin_rate_of(how.beta, &how.facts[query]);
    auto join = [=](akin_tile_weights a, akin_tile_weights b) {
        return akin_join_weights(a, b, rate);
    };
    akin_tile_weights all = akin_no_weights();
    for (uint32_t tile = begin + Warp::lane(); tile < end; tile += AKIN_WARP)
        all = join(all, tiles[tile]);
    all = Warp::reduce(all, join);
    if (Warp::lane() == 0)
        args.of_parts[index] = akin_attention_of(&all, &how.facts[query], akin_unit_of(&all, rate));

    uint16_t *weights = how.weights + size_t{query} * how.pitch;
    for (uint32_t first = begin; first < end; first += AKIN_WARP) {
        uint32_t tile = first + Warp::lane();
        float own = tile < end ? akin_alignment(&tiles[tile], &all) : 1;
        for (unsigned left = __ballot_sync(WHOLE_WARP, own != 1); left; left &= left - 1) {
            uint32_t lane = akin_lowest_bit(left);
            float factor = __shfl_sync(WHOLE_WARP, own, lane);
            for (uint32_t at = (first + lane) * AKIN_TILE_ROWS; at < how.pitch;
                 at += args.slab.count)
                scale_tile(weights + at, factor);
        }
    }
}

/* Blocks (x, y) have a thread group for every four columns of query y. Its threads share the parts.
 */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    merge_parts(const __grid_constant__ akin_hopfield_args args) {
    __shared__ double factors[AKIN_MOST_PARTS + 1];
    uint32_t query = blockIdx.y, thread_group = akin_merging_thread_group(&args),
             member = threadIdx.x % thread_group;
    akin_attention all = weigh_parts(args, query, factors);
    if (thread_in_grid() == 0)
        args.after[query] = all;
    uint32_t column = thread_in_grid() / thread_group * AKIN_MERGED_COLUMNS;
    if (column >= args.dim)
        return;
    size_t at = size_t{query} * args.queries.pitch + column;
    Quad<double> sums = akin_is_on_tensor_cores(args.precision)
                            ? sum_parts<float>(args, factors, at, member, thread_group)
                            : sum_parts<double>(args, factors, at, member, thread_group);
    auto *running = reinterpret_cast<Quad<double> *>(args.sums + at);
    Quad<double> before = args.before && member == 0 ? *running : Quad<double>{};
#pragma unroll
    for (uint32_t c = 0; c < AKIN_MERGED_COLUMNS; c++)
        sums.values[c] =
            fma(before.values[c], factors[args.parts],
                thread_group > 1 ? Warp::reduce(sums.values[c], Sum()) : sums.values[c]);
    if (member == 0)
        *running = sums;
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
