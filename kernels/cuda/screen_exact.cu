/* The screen for queries that codes cannot prune: every row's exact hit, of which each group keeps
 * the best. Limited by float64 multiplies, where re-scoring is limited by memory.
 *
 * Mapping:    a block takes a tile and 16 queries, and a warp one group and 8 queries, 8 rows at a
 *             time. Thread t owns lane t of all 64 ordered sums, and then lane 32 + t.
 * Invariants: the order of kernels/common/score.h, to the bit. */
#include "kernels/cuda/score.cuh"

namespace {

constexpr uint32_t SIDE = 8, SUMS = SIDE * SIDE, OWN = SUMS / AKIN_WARP;
static_assert(AKIN_BLOCK_WARPS * SIDE == AKIN_TILE_GROUPS * AKIN_EXACT_SCREEN_QUERIES,
              "a warp for each group and 8 queries");

/* One level of the tree, for COUNT sums at once. Neighbours swap halves rather than both adding
 * everything, so each level costs half as much as the last. */
template <uint32_t COUNT> __device__ __forceinline__ void add_neighbours(double (&sums)[SUMS]) {
    constexpr uint32_t DISTANCE = SUMS / COUNT, HALF = COUNT / 2;
    bool upper = Warp::lane() & DISTANCE;
#pragma unroll
    for (uint32_t i = 0; i < HALF; i++) {
        double kept = upper ? sums[HALF + i] : sums[i], given = upper ? sums[i] : sums[HALF + i];
        sums[i] = kept + __shfl_xor_sync(WHOLE_WARP, given, DISTANCE);
    }
    if constexpr (HALF > OWN)
        add_neighbours<HALF>(sums);
}

/* What that leaves a thread with: query * SIDE + row of the first of its sums. */
__device__ inline uint32_t own_sum() {
    return __brev(Warp::lane()) / (UINT32_MAX / SUMS + 1);
}

struct Square {
    const akin_layout &layout;
    const char *rows;
    const double *exact;
    uint32_t queries; /* Those beyond repeat the last. */

    template <class Row>
    __device__ __forceinline__ void load(typename Row::Value (&values)[SIDE],
                                         uint32_t column) const {
        const auto *first = reinterpret_cast<const typename Row::Value *>(rows) + column;
#pragma unroll
        for (uint32_t row = 0; row < SIDE; row++)
            values[row] = column < layout.row_pitch ? first[row * layout.row_pitch] : 0;
    }

    /* Adds what the 32 lanes from `first_lane` sum to. */
    template <class Row, bool L2>
    __device__ __forceinline__ void add_lanes(uint32_t first_lane, double (&totals)[OWN]) const {
        double sums[SUMS] = {};
        typename Row::Value next[SIDE];
        uint32_t lane = first_lane + Warp::lane(), woven = woven_column(lane);
        load<Row>(next, lane);
#pragma unroll 1
        for (uint32_t step = 0; step < layout.code_pitch; step += AKIN_LANES) {
            double values[SIDE];
#pragma unroll
            for (uint32_t row = 0; row < SIDE; row++)
                values[row] = akin_load(Row::type, next, row);
            load<Row>(next, step + AKIN_LANES + lane);
#pragma unroll
            for (uint32_t query = 0; query < SIDE; query++) {
                double value = exact[min(query, queries - 1) * layout.code_pitch + step + woven];
#pragma unroll
                for (uint32_t row = 0; row < SIDE; row++)
                    sums[query * SIDE + row] =
                        add_column<L2>(value, values[row], sums[query * SIDE + row]);
            }
        }
        add_neighbours<SUMS>(sums);
#pragma unroll
        for (uint32_t i = 0; i < OWN; i++)
            totals[i] += sums[i];
    }

    __device__ __forceinline__ void sum(double (&totals)[OWN]) const {
#pragma unroll 1
        for (uint32_t lane = 0; lane < AKIN_LANES; lane += AKIN_WARP)
            with_type(layout.type, [&](auto stored) {
                if (layout.metric == AKIN_L2)
                    add_lanes<decltype(stored), true>(lane, totals);
                else
                    add_lanes<decltype(stored), false>(lane, totals);
            });
    }
};

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 1)
    screen_exactly(const __grid_constant__ akin_search_args args) {
    const akin_layout &layout = args.layout;
    uint32_t across = (args.queries - 1) / AKIN_EXACT_SCREEN_QUERIES + 1;
    uint32_t warp = __shfl_sync(WHOLE_WARP, threadIdx.x / AKIN_WARP, 0);
    uint32_t group = (args.sides[0].first_tile + blockIdx.x / across) * AKIN_TILE_GROUPS +
                     warp % AKIN_TILE_GROUPS;
    uint32_t first_query =
        blockIdx.x % across * AKIN_EXACT_SCREEN_QUERIES + warp / AKIN_TILE_GROUPS * SIDE;
    if (first_query >= args.queries)
        return;

    uint32_t query = min(first_query + own_sum() / SIDE, args.queries - 1);
    uint64_t live = akin_mask_of(&args, query)[group];
    akin_hit best = 0;
    for (uint32_t first = 0; first < AKIN_GROUP_ROWS; first += SIDE) {
        if (!__any_sync(WHOLE_WARP, live >> first & 0xFF))
            continue;
        uint32_t first_slot = group * AKIN_GROUP_ROWS + first;
        akin_place place = akin_locate(&layout, args.segments, first_slot);
        const char *rows = static_cast<const char *>(akin_row_at(&layout, place));
        if (first + SIDE < AKIN_GROUP_ROWS)
            prefetch<Warp>(rows + size_t{SIDE} * layout.row_bytes, SIDE * layout.row_bytes);
        double sums[OWN] = {};
        Square{layout, rows, args.exact + size_t{first_query} * layout.code_pitch,
               args.queries - first_query}
            .sum(sums);
#pragma unroll
        for (uint32_t i = 0, row = own_sum() % SIDE; i < OWN; i++, row++)
            if (live >> (first + row) & 1)
                best = Greatest()(best, akin_wanted_hit(&args, query, first_slot + row, sums[i]));
    }
    for (int distance = SIDE; distance < AKIN_WARP; distance *= 2)
        best = Greatest()(best, Warp::swap(best, distance));
    if (Warp::lane() < SIDE && first_query + own_sum() / SIDE == query)
        args.bests[size_t{query} * args.tiles * AKIN_TILE_GROUPS + group] = best;
}
