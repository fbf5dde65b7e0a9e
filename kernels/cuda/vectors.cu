/* The kernels that take vectors in and out: storing, fetching, averaging and encoding. All are
 * limited by memory or by latency. kernels/common/kernels.h has their arguments. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/score.cuh"

namespace {

struct Encoding {
    float scale;
    akin_measures sums;
};

/* A thread group, warp or block, encodes value(column) - centre[column] into one line of a tile or
 * panel. value() is 0 past the last column. Each thread stores four codes at a time. */
template <class ThreadGroup, class Value>
__device__ Encoding encode(Value value, const float *centre, uint32_t pitch, int8_t *codes,
                           uint32_t lines, uint32_t line) {
    double peak = 0;
    for (uint32_t column = ThreadGroup::lane(); column < pitch; column += ThreadGroup::size)
        peak = fmax(peak, fabs(value(column) - centre[column]));
    float scale = akin_code_scale(ThreadGroup::reduce(peak, Greatest()));
    double per_scale = 1.0 / scale;

    akin_measures sums = {};
    for (uint32_t first = 4 * ThreadGroup::lane(); first < pitch; first += 4 * ThreadGroup::size) {
        uint32_t four = 0;
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            double middle = centre[first + i];
            int8_t code = akin_encode(value(first + i) - middle, middle, scale, per_scale, &sums);
            four |= uint32_t{static_cast<uint8_t>(code)} << 8 * i;
        }
        *reinterpret_cast<uint32_t *>(codes + code_offset(lines, line, first)) = four;
    }
    return {scale, ThreadGroup::reduce(sums, [](akin_measures a, akin_measures b) -> akin_measures {
                return {a.length + b.length, a.codes + b.codes, a.residual + b.residual,
                        a.centre + b.centre, a.along + b.along};
            })};
}

/* What the first pass over some of a query's columns finds. */
struct QueryStats {
    double along, centre; /* q.centre and centre.centre */
    uint32_t validation;

    __device__ QueryStats operator+(QueryStats other) const {
        return {along + other.along, centre + other.centre, min(validation, other.validation)};
    }
};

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

/* A warp for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    encode_rows(const __grid_constant__ akin_encode_args args) {
    const akin_layout &layout = args.layout;
    uint32_t index = row_of_warp();
    if (index >= args.count)
        return;
    akin_place place = args.places[index];
    akin_place tile = {place.segment, place.index / AKIN_TILE_ROWS * AKIN_TILE_ROWS};
    uint32_t line = line_of(place.index);

    const void *row = akin_row_at(&layout, place);
    double square = *akin_square_at(&layout, place);
    double factor = akin_unit_factor(layout.metric, square);
    auto value = [&](uint32_t column) {
        return column < layout.dim ? akin_load(layout.type, row, column) * factor : 0;
    };
    Encoding encoding = encode<Warp>(value, args.centre, layout.code_pitch,
                                     akin_codes_at(&layout, tile), AKIN_TILE_ROWS, line);
    if (Warp::lane() != 0)
        return;
    akin_terms_at(&layout, tile)[line] =
        square == AKIN_MISSING
            ? akin_row_terms{}
            : akin_make_row_terms(layout.metric, layout.dim, encoding.scale, &encoding.sums);
    if (args.ordinals) {
        *akin_ordinal_at(&layout, place) = args.ordinals[index];
        *akin_id_of_place(&layout, place) = args.ids[index];
    }
}

/* A block for each query, because a lone query's latency matters most. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    encode_queries(const __grid_constant__ akin_search_args args) {
    const akin_layout &layout = args.layout;
    const akin_generation &generation = args.generations[args.generation];
    uint32_t query = blockIdx.x;
    double *exact = args.exact + size_t{query} * layout.code_pitch;
    auto value_at = [=](uint32_t column) { return exact[interleaved_column(column)]; };

    await_earlier_kernels();
    akin_query_source source = akin_source_of(&args, query);
    QueryStats intake = {0, 0, AKIN_VALID};
    for (uint32_t column = threadIdx.x; column < layout.code_pitch; column += AKIN_BLOCK) {
        double value = column < layout.dim ? akin_load(source.type, source.values, column) : 0;
        double middle = generation.centre[column];
        akin_flaw flaw =
            args.input_type == AKIN_STORED ? AKIN_FLAW_NONE : akin_validate_value(value);
        exact[interleaved_column(column)] = value = flaw ? 0 : static_cast<float>(value);
        intake =
            intake + QueryStats{value * middle, middle * middle, akin_validation(column, flaw)};
    }
    intake = Block::reduce(intake, Sum());
    __shared__ double square, gain;
    if (threadIdx.x < OCTET) {
        double sum = ordered_square<4>(layout.row_pitch, value_at);
        if (threadIdx.x == 0) {
            square = sum;
            gain = args.field_count
                       ? 1
                       : akin_query_gain(layout.metric, sum, intake.along, intake.centre);
        }
    }
    __syncthreads();

    double factor = gain * akin_unit_factor(layout.metric, square);
    Encoding encoding =
        encode<Block>([&](uint32_t column) { return value_at(column) * factor; }, generation.centre,
                      layout.code_pitch, panel_codes(args, query / AKIN_PANEL_QUERIES),
                      AKIN_PANEL_QUERIES, query % AKIN_PANEL_QUERIES);
    if (threadIdx.x != 0)
        return;
    generation.terms[query] =
        akin_make_query_terms(layout.metric, layout.dim, encoding.scale, gain, &encoding.sums);
    args.states[query] = {
        source.missing ? AKIN_MISSING : square, 0, intake.validation, 0, 0, 0, 0, 0, 0};
}

/* A thread for each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    weigh_fields(const __grid_constant__ akin_search_args args) {
    if (thread_in_grid() < args.queries)
        akin_weigh_query(&args, thread_in_grid());
}
