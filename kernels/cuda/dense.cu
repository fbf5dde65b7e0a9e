/* What comes before and after a dense product. All of it is limited by memory or by latency. */
#include "kernels/cuda/score.cuh"

namespace {

struct Measures {
    double square;
    float peak;
    uint32_t validation;

    __device__ Measures operator+(Measures other) const {
        return {square + other.square, fmaxf(peak, other.peak), min(validation, other.validation)};
    }
};

/* With the type fixed outside the loop, a thread has several loads in flight. */
template <akin_type TYPE>
__device__ __forceinline__ void take_piece(const akin_piece &piece, uint32_t query, uint32_t first,
                                           double *exact, Measures &own) {
    constexpr uint32_t AT_ONCE = 8;
    akin_type type = TYPE ? TYPE : piece.type;
    uint32_t pitch = akin_piece_pitch(&piece);
    for (uint32_t start = threadIdx.x; start < pitch; start += AT_ONCE * AKIN_BLOCK) {
        double values[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0, column = start; i < AT_ONCE; i++, column += AKIN_BLOCK)
            values[i] = column < piece.dim
                            ? akin_load(type, piece.values, size_t{query} * piece.stride + column)
                            : 0;
#pragma unroll
        for (uint32_t i = 0, column = start; i < AT_ONCE; i++, column += AKIN_BLOCK) {
            if (column >= pitch)
                break;
            akin_flaw flaw = akin_validate_value(values[i]);
            float value = flaw ? 0 : static_cast<float>(values[i]);
            double wide = exact[first + column] = value;
            own = own + Measures{wide * wide, fabsf(value), akin_validation(first + column, flaw)};
        }
    }
}

/* Eight neighbouring values, as two stores. Returns the sum of the squares of the low halves. */
template <bool DITHERS, class Value>
__device__ __forceinline__ float put_step(uint16_t *line, uint32_t column, uint32_t low_at,
                                          Value value) {
    uint16_t *to = line + column;
    Step<uint16_t> halves[2];
    float missed = 0;
#pragma unroll
    for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
        uint16_t both[2];
        akin_put_halves(both, 1, value(i), DITHERS ? akin_dither(value(i), column + i) : value(i));
        halves[0].values[i] = both[0];
        halves[1].values[i] = both[1];
        missed = fmaf(akin_f16_value(both[1]), akin_f16_value(both[1]), missed);
    }
    *reinterpret_cast<Step<uint16_t> *>(to) = halves[0];
    if (low_at)
        *reinterpret_cast<Step<uint16_t> *>(to + low_at) = halves[1];
    return missed;
}

} // namespace

/* A block for each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    take_queries(const __grid_constant__ akin_take_args args) {
    const akin_dense_queries &queries = args.queries;
    uint32_t query = blockIdx.x;
    double *exact = queries.exact + size_t{query} * queries.pitch;
    /* Otherwise each piece would wait for memory in turn. */
    for (uint32_t i = 1; i < args.piece_count; i++) {
        const akin_piece &piece = args.pieces[i];
        const float *values =
            static_cast<const float *>(piece.values) + size_t{query} * piece.stride;
        if (piece.type == AKIN_F32 && threadIdx.x * AKIN_ROW_STEP < piece.dim)
            asm volatile(
                "prefetch.global.L1 [%0];" ::"l"(values + size_t{threadIdx.x} * AKIN_ROW_STEP));
    }
    Measures own = {0, 0, AKIN_VALID};
    for (uint32_t i = 0, first = 0; i < args.piece_count; i++) {
        const akin_piece &piece = args.pieces[i];
        if (piece.type == AKIN_F32)
            take_piece<AKIN_F32>(piece, query, first, exact, own);
        else
            take_piece<AKIN_TYPE_DEFAULT>(piece, query, first, exact, own);
        first += akin_piece_pitch(&piece);
    }
    Measures all = Block::reduce(own, Sum());
    float length = akin_length_of(all.square), per_scale = 1 / akin_scale_of(length);
    float missed = 0;
    for (uint32_t column = threadIdx.x * AKIN_ROW_STEP; queries.halves && column < queries.pitch;
         column += AKIN_BLOCK * AKIN_ROW_STEP) {
        Step<double> step = *reinterpret_cast<const Step<double> *>(exact + column);
        missed += put_step<true>(
            queries.halves + size_t{query} * 2 * queries.pitch, column, queries.pitch,
            [&](uint32_t i) { return static_cast<float>(step.values[i]) * per_scale; });
    }
    missed = queries.halves ? Block::reduce(missed, Sum()) : 0;
    if (threadIdx.x == 0)
        queries.facts[query] = {all.square, length, all.peak, missed, all.validation};
}

/* Block (x, y) has a warp for field y of each row; or without halves, a thread for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    split_rows(const __grid_constant__ akin_split_args args) {
    const akin_dense_rows &rows = args.rows;
    uint32_t row = args.halves ? row_of_warp() : thread_in_grid();
    if (row >= rows.count)
        return;
    double square = akin_square_of_row(&rows, row);
    float length = square == AKIN_MISSING ? AKIN_MISSING : akin_length_of(square);
    if (!args.halves || (blockIdx.y == 0 && Warp::lane() == 0))
        args.lengths[row] = length;
    if (!args.halves)
        return;

    const akin_layout &layout = rows.fields.layouts[blockIdx.y];
    const void *values = akin_row_at(&layout, akin_place_of_row(&rows, row));
    uint16_t *to =
        args.halves + size_t{row} * args.pitch + akin_column_of_field(&rows.fields, blockIdx.y);
    float per_scale = square == AKIN_MISSING ? 0 : 1 / akin_scale_of(length);
    with_type(layout.type, [&](auto stored) {
        using Row = decltype(stored);
#pragma unroll 2
        for (uint32_t column = Warp::lane() * AKIN_ROW_STEP; column < layout.code_pitch;
             column += AKIN_WARP * AKIN_ROW_STEP) {
            Row x = column < layout.row_pitch ? Row::at(values, column) : Row{};
            put_step<false>(to, column, args.low_at,
                            [&](uint32_t i) { return static_cast<float>(x[i]) * per_scale; });
        }
    });
}

/* Block (x, y) takes piece x of query y: a thread for each row, and then an octet for each field of
 * those that are uncertain, as many rows at a time as have room for their fields' sums. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 4)
    finish_matrix(const __grid_constant__ akin_matrix_args args) {
    static_assert(uint32_t{AKIN_MATRIX_PIECE} == AKIN_BLOCK, "a thread for each row");
    __shared__ uint32_t uncertain[AKIN_BLOCK], count;
    __shared__ double sums[AKIN_BLOCK];
    const akin_fields &fields = args.rows.fields;
    uint32_t query = blockIdx.y, row = blockIdx.x * args.piece + threadIdx.x;
    bool has_row = threadIdx.x < args.piece && row < args.rows.count;
    if (threadIdx.x == 0)
        count = 0;
    akin_estimate own = {}, all = {0, 1};
    if (args.products) {
        own = has_row ? akin_estimate_score(&args, query, row) : own;
        all = Block::reduce(akin_estimate{own.value * own.value, own.error * own.error},
                            [](akin_estimate a, akin_estimate b) -> akin_estimate {
                                return {a.value + b.value, a.error + b.error};
                            });
    }
    __syncthreads();
    if (has_row && akin_is_uncertain(args.metric, own, all))
        uncertain[atomicAdd(&count, 1u)] = row;
    else if (has_row)
        akin_put_score(&args, query, row, own.value);
    __syncthreads();

    const double *exact = args.queries.exact + size_t{query} * args.queries.pitch;
    for (uint32_t first = 0, most = AKIN_BLOCK / fields.count; first < count; first += most) {
        uint32_t rows = min(most, count - first);
        /* Octets of one warp take the same field, so that they finish together. */
        for (uint32_t item = threadIdx.x / OCTET; item < rows * fields.count;
             item += AKIN_BLOCK_OCTETS) {
            uint32_t field = item / rows;
            double sum = row_sum(fields.layouts[field], args.metric == AKIN_L2,
                                 akin_place_of_row(&args.rows, uncertain[first + item % rows]),
                                 exact + akin_column_of_field(&fields, field));
            if (threadIdx.x % OCTET == 0)
                sums[item] = sum;
        }
        __syncthreads();
        if (threadIdx.x < rows) {
            double sum = 0;
            for (uint32_t field = 0; field < fields.count; field++)
                sum += sums[field * rows + threadIdx.x];
            row = uncertain[first + threadIdx.x];
            akin_put_score(&args, query, row, akin_score_of_sum(&args, query, row, sum));
        }
        __syncthreads();
    }
}
