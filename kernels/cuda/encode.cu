/* The kernels that make the codes and terms of rows and of queries. They are limited by latency,
 * or with axes by reading those from the second-level cache. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/score.cuh"

namespace {

template <class ThreadGroup> __device__ akin_measures total_of(akin_measures own) {
    return ThreadGroup::reduce(own, [](akin_measures a, akin_measures b) -> akin_measures {
        return {a.length + b.length, a.codes + b.codes, a.residual + b.residual,
                a.centre + b.centre, a.along + b.along, 0};
    });
}

/* One line of a tile or a panel. */
struct Line {
    int8_t *near;
    uint32_t lines, line;
    uint32_t near_width = UINT32_MAX; /* A panel has no far codes. */
    int8_t *far = nullptr;

    __device__ int8_t *at(uint32_t column) const {
        return column < near_width ? near + code_offset(lines, line, column)
                                   : far + code_offset(lines, line, column - near_width);
    }
};

__device__ Line line_of_query(const akin_generation &generation, uint32_t query) {
    return {panel_codes(generation, query / AKIN_PANEL_QUERIES), AKIN_PANEL_QUERIES,
            query % AKIN_PANEL_QUERIES};
}

/* A thread group, warp or block, encodes value(column) - centre(column) into one line of a tile or
 * panel. Each thread stores four codes at a time. */
template <class ThreadGroup, class Value, class Centre> struct Encoder {
    Value value;
    Centre centre;
    Line line;
    float scale = 0;
    akin_measures own = {};

    __device__ void choose_scale(uint32_t width) {
        double peak = 0;
        for (uint32_t column = ThreadGroup::lane(); column < width; column += ThreadGroup::size)
            peak = fmax(peak, fabs(value(column) - centre(column)));
        scale = akin_code_scale(ThreadGroup::reduce(peak, Greatest()));
    }

    /* Returns the measures of all the columns that it has encoded so far. */
    __device__ akin_measures encode(uint32_t begin, uint32_t end) {
        double per_scale = 1.0 / scale;
        for (uint32_t first = begin + 4 * ThreadGroup::lane(); first < end;
             first += 4 * ThreadGroup::size) {
            uint32_t four = 0;
#pragma unroll
            for (uint32_t i = 0; i < 4; i++) {
                double middle = centre(first + i);
                int8_t code =
                    akin_encode(value(first + i) - middle, middle, scale, per_scale, &own);
                four |= uint32_t{static_cast<uint8_t>(code)} << 8 * i;
            }
            *reinterpret_cast<uint32_t *>(line.at(first)) = four;
        }
        return total_of<ThreadGroup>(own);
    }
};

template <class ThreadGroup, class Value>
__device__ auto column_encoder(Value value, const float *centre, Line line) {
    auto middle = [=](uint32_t column) -> double { return centre[column]; };
    return Encoder<ThreadGroup, Value, decltype(middle)>{value, middle, line};
}

__device__ auto head_encoder(const float *head, Line line) {
    auto value = [=](uint32_t axis) -> double { return head[axis]; };
    auto zero = [](uint32_t) { return 0.0; };
    return Encoder<Warp, decltype(value), decltype(zero)>{value, zero, line};
}

/* The row that a warp encodes. A warp past the last row repeats that one, and stores nothing. */
struct Row {
    const akin_encode_args &args;
    uint32_t index = min(row_of_warp(), args.count - 1);
    akin_place place = args.places[index];
    akin_place tile = akin_first_of_block(place, AKIN_TILE_ROWS);
    double square = *akin_square_at(&args.layout, place);
    double factor = akin_unit_factor(args.layout.metric, square);

    __device__ double operator()(uint32_t column) const {
        const akin_layout &layout = args.layout;
        return column < layout.dim
                   ? akin_load(layout.type, akin_row_at(&layout, place), column) * factor
                   : 0;
    }

    __device__ Line line() const {
        return {akin_near_codes_at(&args.layout, tile), AKIN_TILE_ROWS, line_of(place.index),
                akin_near_width(&args.layout, args.basis.axes),
                akin_far_codes_at(&args.layout, tile)};
    }

    __device__ void put_terms(uint32_t prefix, uint32_t codes, float scale,
                              const akin_measures &measures) const {
        akin_prefix_terms(&args.layout, &args.basis, prefix, tile)[line_of(place.index)] =
            square == AKIN_MISSING
                ? akin_row_terms{}
                : akin_make_row_terms(args.layout.metric, codes, scale, &measures);
    }

    __device__ void put_labels() const {
        if (Warp::lane() != 0 || !args.ordinals)
            return;
        *akin_ordinal_at(&args.layout, place) = args.ordinals[index];
        *akin_id_of_place(&args.layout, place) = args.ids[index];
    }
};

__device__ __forceinline__ void add_scaled(float4 &sums, float weight, float4 axes) {
    sums = {fmaf(weight, axes.x, sums.x), fmaf(weight, axes.y, sums.y),
            fmaf(weight, axes.z, sums.z), fmaf(weight, axes.w, sums.w)};
}

constexpr size_t STRIP_QUADS = AKIN_AXES_STRIP / 4;

/* Returns the values of the four axes from `axis` on. Those of the next column are STRIP_QUADS on.
 */
__device__ const float4 *quad_of_axes(const akin_basis &basis, uint32_t pitch, uint32_t axis) {
    uint32_t within = axis % AKIN_AXES_STRIP;
    return reinterpret_cast<const float4 *>(akin_strip_at(&basis, pitch, axis - within) + within);
}

/* sums += the four columns from `column` on, of each of COUNT vectors, times four axes. */
template <uint32_t COUNT>
__device__ __forceinline__ void project_columns(float4 (&sums)[COUNT], const float4 *axes,
                                                const float *vectors, uint32_t pitch) {
    float4 own[4];
#pragma unroll
    for (uint32_t i = 0; i < 4; i++)
        own[i] = __ldg(axes + i * STRIP_QUADS);
#pragma unroll
    for (uint32_t vector = 0; vector < COUNT; vector++) {
        float4 values = *reinterpret_cast<const float4 *>(vectors + size_t{vector} * pitch);
        add_scaled(sums[vector], values.x, own[0]);
        add_scaled(sums[vector], values.y, own[1]);
        add_scaled(sums[vector], values.z, own[2]);
        add_scaled(sums[vector], values.w, own[3]);
    }
}

/* Block (x, y) gives QUERIES queries their coordinates on AXES axes. Its threads share out the
 * columns in slices, whose sums are added up in each warp and then in shared memory. With at least
 * 16 slices, that keeps within the roundings that akin_head_error allows. */
template <uint32_t QUERIES, uint32_t AXES>
__device__ __forceinline__ void project(const akin_search_args &args) {
    constexpr uint32_t QUADS = AXES / 4, SLICES = AKIN_BLOCK / QUADS;
    static_assert(SLICES >= 16, "the roundings");
    __shared__ float4 of_warp[AKIN_BLOCK_WARPS][QUERIES][QUADS];
    const akin_generation &generation = generation_of(args);
    uint32_t pitch = args.layout.code_pitch, quad = threadIdx.x % QUADS,
             slice = threadIdx.x / QUADS;
    uint32_t first_query = blockIdx.x * QUERIES, first_axis = blockIdx.y * AXES;
    const float4 *axes = quad_of_axes(generation.basis, pitch, first_axis + 4 * quad);
    /* The axes do not depend on the kernel before, so they can be on their way meanwhile. */
    for (uint32_t column = slice; AXES == AKIN_AXES_STRIP && quad % 2 == 0 && column < pitch;
         column += SLICES)
        prefetch_sector(axes + column * STRIP_QUADS);
    await_earlier_kernels();

    float4 sums[QUERIES] = {};
#pragma unroll(QUERIES < AKIN_PROJECTED_QUERIES ? 3 : 1)
    for (uint32_t column = 4 * slice; column < pitch; column += 4 * SLICES)
        project_columns(sums, axes + column * STRIP_QUADS,
                        args.centred + (size_t{first_query} * pitch + column), pitch);
#pragma unroll
    for (uint32_t query = 0; query < QUERIES; query++) {
#pragma unroll
        for (int distance = QUADS; distance < AKIN_WARP; distance *= 2)
            add_scaled(sums[query], 1, Warp::swap(sums[query], distance));
        if (Warp::lane() < QUADS)
            of_warp[threadIdx.x / AKIN_WARP][query][quad] = sums[query];
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < QUERIES * AXES; i += AKIN_BLOCK) {
        float sum = 0;
#pragma unroll
        for (const auto &own : of_warp)
            sum += reinterpret_cast<const float *>(own)[i];
        args.heads[size_t{first_query + i / AXES} * generation.width + first_axis + i % AXES] = sum;
    }
}

/* What the first pass over some of a query's columns finds. */
struct QueryStats {
    double along, centre; /* q.centre and centre.centre */
    uint32_t validation;

    __device__ QueryStats operator+(QueryStats other) const {
        return {along + other.along, centre + other.centre, min(validation, other.validation)};
    }
};

} // namespace

/* A warp for each row. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    encode_rows(const __grid_constant__ akin_encode_args args) {
    const akin_layout &layout = args.layout;
    if (row_of_warp() >= args.count)
        return;
    Row row{args};
    row.put_labels();
    if (args.only_labels)
        return;
    auto encoder = column_encoder<Warp>(row, args.basis.centre, row.line());
    encoder.choose_scale(layout.code_pitch);
    akin_measures measures = encoder.encode(0, layout.code_pitch);
    if (Warp::lane() == 0)
        row.put_terms(0, layout.dim, encoder.scale, measures);
}

/* A warp for each row, but for the product with the axes. There the block's rows pass a step at a
 * time, and each thread has four axes. Each step is summed by itself, which keeps within the
 * roundings that akin_head_error allows. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    encode_rows_on_axes(const __grid_constant__ akin_encode_args args) {
    constexpr uint32_t ROWS = AKIN_BLOCK_WARPS;
    static_assert(AKIN_MOST_AXES == 4 * AKIN_BLOCK, "a thread has four axes");
    alignas(16) __shared__ float step[ROWS][AKIN_CODE_STEP], heads[ROWS][AKIN_MOST_AXES];
    const akin_basis &basis = args.basis;
    uint32_t pitch = args.layout.code_pitch, warp = threadIdx.x / AKIN_WARP, axis = 4 * threadIdx.x;
    bool has_axes = axis < akin_axes_count(&basis);
    const float4 *axes = quad_of_axes(basis, pitch, has_axes ? axis : 0);
    Row row{args};

    akin_measures whole = {};
    for (uint32_t first = 0; first < pitch; first += AKIN_CODE_STEP) {
        __syncthreads();
        for (uint32_t i = Warp::lane(); i < AKIN_CODE_STEP; i += AKIN_WARP) {
            double middle = basis.centre[first + i], centred = row(first + i) - middle;
            akin_measure(centred, middle, &whole);
            step[warp][i] = static_cast<float>(centred);
        }
        __syncthreads();
        if (!has_axes)
            continue;
        float4 sums[ROWS] = {};
#pragma unroll 4
        for (uint32_t i = 0; i < AKIN_CODE_STEP; i += 4)
            project_columns(sums, axes + (first + i) * STRIP_QUADS, &step[0][i], AKIN_CODE_STEP);
#pragma unroll
        for (uint32_t i = 0; i < ROWS; i++) {
            auto &total = *reinterpret_cast<float4 *>(&heads[i][axis]);
            if (first)
                add_scaled(sums[i], 1, total);
            total = sums[i];
        }
    }
    __syncthreads();
    if (row_of_warp() >= args.count)
        return;

    whole = total_of<Warp>(whole);
    auto encoder = head_encoder(heads[warp], row.line());
    encoder.choose_scale(akin_axes_count(&basis));
    /* Each of the first lanes keeps the measures of one prefix. */
    akin_measures own = {};
    for (uint32_t prefix = 0, first = 0; prefix < AKIN_PREFIXES; first = basis.widths[prefix++]) {
        akin_measures head = encoder.encode(first, basis.widths[prefix]);
        own = prefix == Warp::lane() ? head : own;
    }
    if (uint32_t prefix = Warp::lane(); prefix < AKIN_PREFIXES)
        row.put_terms(prefix, basis.widths[prefix], encoder.scale,
                      akin_prefix_measures(whole, &own, pitch, basis.widths[prefix]));
    row.put_labels();
}

/* A block for each query, because a lone query's latency matters most. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    encode_queries(const __grid_constant__ akin_search_args args) {
    const akin_layout &layout = args.layout;
    const akin_generation &generation = generation_of(args);
    uint32_t query = blockIdx.x;
    double *exact = args.exact + size_t{query} * layout.code_pitch;
    auto value_at = [=](uint32_t column) { return exact[interleaved_column(column)]; };

    await_earlier_kernels();
    akin_query_source source = akin_source_of(&args, query);
    QueryStats intake = {0, 0, AKIN_VALID};
    for (uint32_t column = threadIdx.x; column < layout.code_pitch; column += AKIN_BLOCK) {
        double value = column < layout.dim ? akin_load(source.type, source.values, column) : 0;
        double middle = generation.basis.centre[column];
        akin_flaw flaw =
            args.input_type == AKIN_STORED ? AKIN_FLAW_NONE : akin_validate_value(value);
        exact[interleaved_column(column)] = value = flaw ? 0 : static_cast<float>(value);
        if (args.weeds)
            args.narrow[size_t{query} * layout.code_pitch + column] = static_cast<float>(value);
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

    if (threadIdx.x == 0)
        akin_begin_query(&args, query, source.missing ? AKIN_MISSING : square, intake.validation);

    double factor = gain * akin_unit_factor(layout.metric, square);
    auto value = [&](uint32_t column) { return value_at(column) * factor; };
    if (generation.basis.axes) {
        akin_measures whole = {};
        for (uint32_t column = threadIdx.x; column < layout.code_pitch; column += AKIN_BLOCK) {
            double middle = generation.basis.centre[column], centred = value(column) - middle;
            akin_measure(centred, middle, &whole);
            args.centred[size_t{query} * layout.code_pitch + column] = static_cast<float>(centred);
        }
        whole = total_of<Block>(whole);
        if (threadIdx.x == 0) {
            args.measures[query] = whole;
            generation.terms[query].gain = gain;
        }
        return;
    }
    auto encoder =
        column_encoder<Block>(value, generation.basis.centre, line_of_query(generation, query));
    encoder.choose_scale(layout.code_pitch);
    akin_measures measures = encoder.encode(0, layout.code_pitch);
    if (threadIdx.x == 0)
        akin_put_terms(
            &args, &generation, query,
            akin_make_query_terms(layout.metric, layout.dim, encoder.scale, gain, &measures));
}

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 2)
    project_queries(const __grid_constant__ akin_search_args args) {
    project<AKIN_PROJECTED_QUERIES, AKIN_CODE_STEP>(args);
}

/* Small blocks, so that many multiprocessors share the reading of the axes. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    project_queries_few(const __grid_constant__ akin_search_args args) {
    project<AKIN_FEW_PROJECTED_QUERIES, AKIN_AXES_STRIP>(args);
}

/* A warp for each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    encode_heads(const __grid_constant__ akin_search_args args) {
    const akin_generation &generation = generation_of(args);
    uint32_t query = row_of_warp();
    await_earlier_kernels();
    if (query >= args.queries)
        return;
    auto encoder = head_encoder(args.heads + size_t{query} * generation.width,
                                line_of_query(generation, query));
    encoder.choose_scale(generation.width);
    akin_measures head = encoder.encode(0, generation.width);
    if (Warp::lane() == 0)
        akin_put_head_terms(&args, query, encoder.scale, &head);
}

/* A thread for each query. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    weigh_fields(const __grid_constant__ akin_search_args args) {
    if (thread_in_grid() < args.queries)
        akin_weigh_query(&args, thread_in_grid());
}
