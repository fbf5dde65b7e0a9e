/* The screen for queries that codes cannot prune: a product of the rows themselves, in float64.
 * Limited by the tensor cores, where re-scoring is limited by memory.
 *
 * Mapping:    a block takes a tile and 32 queries, and a warp one group and 16 queries.
 * Operands:   the bounds allow for any order of columns, so a thread loads 8 neighbouring ones.
 * Invariants: only code for sm_80 and later is launched. */
#include "kernels/common/float64.h"
#include "kernels/cuda/score.cuh"

namespace {

constexpr uint32_t BAND = 16, QUAD = 4;
constexpr uint32_t EIGHTHS = AKIN_GROUP_ROWS / 8; /* Instructions across a group. */
static_assert(AKIN_BLOCK_WARPS * BAND == AKIN_TILE_GROUPS * AKIN_FLOAT64_SCREEN_QUERIES,
              "a warp for each group and 16 queries");

/* 16 queries by 8 rows by 4 columns; `upper` and `lower` are 8 queries apart. */
__device__ __forceinline__ void multiply(double (&sums)[4], double upper, double lower,
                                         double row) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
#elif __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
#else
    asm("trap;"
#endif
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(upper), "d"(lower), "d"(row));
}

template <class Row>
__device__ __forceinline__ void multiply_group(double (&sums)[EIGHTHS][4],
                                               const akin_layout &layout, const char *rows,
                                               const double *const (&queries)[2]) {
    rows += size_t{Warp::lane() / QUAD} * layout.row_bytes;
#pragma unroll 1
    for (uint32_t first = 0; first < layout.row_pitch; first += QUAD * AKIN_ROW_STEP) {
        uint32_t column = first + Warp::lane() % QUAD * AKIN_ROW_STEP;
        Packed<Row> packed[EIGHTHS] = {};
#pragma unroll
        for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++)
            if (column < layout.row_pitch)
                packed[eighth].load(rows + (8 * eighth * layout.row_bytes + column * Row::bytes));
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i += 2) {
            double2 upper =
                *reinterpret_cast<const double2 *>(queries[0] + interleaved_column(column + i));
            double2 lower =
                *reinterpret_cast<const double2 *>(queries[1] + interleaved_column(column + i));
#pragma unroll
            for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++)
                multiply(sums[eighth], upper.x, lower.x, packed[eighth].unpacked()[i]);
#pragma unroll
            for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++)
                multiply(sums[eighth], upper.y, lower.y, packed[eighth].unpacked()[i + 1]);
        }
    }
}

/* This is not inlined: its square roots and divisions are too long to repeat 32 times. */
__device__ __noinline__ akin_hit_bounds bounds_of(akin_bounded_query query, akin_bounded_row row,
                                                  double product) {
    return akin_bounds_of_product(query, row, product);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 1)
    screen_float64(const __grid_constant__ akin_search_args args) {
    const akin_layout &layout = args.layout;
    uint32_t across = (args.queries - 1) / AKIN_FLOAT64_SCREEN_QUERIES + 1;
    uint32_t warp = threadIdx.x / AKIN_WARP;
    uint32_t group = (args.generations[0].first_tile + blockIdx.x / across) * AKIN_TILE_GROUPS +
                     warp % AKIN_TILE_GROUPS;
    uint32_t first_query =
        blockIdx.x % across * AKIN_FLOAT64_SCREEN_QUERIES + warp / AKIN_TILE_GROUPS * BAND;
    if (first_query >= args.queries)
        return;

    /* Queries past the last repeat it. */
    uint32_t own = first_query + Warp::lane() / QUAD, last = args.queries - 1;
    const uint32_t queries[2] = {min(own, last), min(own + 8, last)};
    const double *const values[2] = {args.exact + size_t{queries[0]} * layout.code_pitch,
                                     args.exact + size_t{queries[1]} * layout.code_pitch};
    akin_place place = akin_locate(&layout, args.segments, group * AKIN_GROUP_ROWS);
    double sums[EIGHTHS][4] = {};
    with_type(layout.type, [&](auto stored) {
        multiply_group<decltype(stored)>(
            sums, layout, static_cast<const char *>(akin_row_at(&layout, place)), values);
    });

    akin_bounded_row rows[2 * EIGHTHS];
#pragma unroll
    for (uint32_t i = 0; i < 2 * EIGHTHS; i++)
        rows[i] = akin_row_to_bound(&args, group * AKIN_GROUP_ROWS + i / 2 * 8 +
                                               Warp::lane() % QUAD * 2 + i % 2);
#pragma unroll
    for (uint32_t half = 0; half < 2; half++) {
        uint64_t live = akin_mask_of(&args, queries[half])[group];
        akin_bounded_query query = akin_query_to_bound(&args, queries[half]);
        akin_hit_bounds best = {};
#pragma unroll
        for (uint32_t i = 0; i < 2 * EIGHTHS; i++)
            if (live >> rows[i].slot % AKIN_GROUP_ROWS & 1)
                best = akin_better_bounds(best,
                                          bounds_of(query, rows[i], sums[i / 2][2 * half + i % 2]));
        best = Lanes<QUAD>::reduce(best, [](auto a, auto b) { return akin_better_bounds(a, b); });
        if (Warp::lane() % QUAD == 0 && own + 8 * half <= last)
            args.bests[size_t{queries[half]} * args.tiles * AKIN_TILE_GROUPS + group] = best;
    }
}
