/* The screen for every card from Turing (sm_75) on, in three widths.
 *
 * Mapping:    a block takes one tile and 16, 64 or 128 queries; blocks that share a tile are
 *             neighbours, so it is read from memory once. A warp multiplies up to 64 queries by a
 *             quarter of the tile's lines, which hold 16 positions of each group. The quarters'
 *             keys then meet in shared memory.
 * Operands:   a sum does not care about the order of its columns, so a thread feeds the tensor
 *             cores 16 neighbouring bytes of a line, from one load, as its share of a whole step.
 * Invariants: dynamic shared memory has room for STAGES steps of the tile and the queries. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/copies.cuh"

namespace {

#if __CUDA_ARCH__ >= 800
constexpr uint32_t STAGES = AKIN_PORTABLE_STAGES;

/* 16 queries by 8 rows by 32 columns; `upper` and `lower` are 8 queries apart. */
__device__ __forceinline__ void multiply(int (&sums)[4], uint2 upper, uint2 lower, uint2 rows) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(rows.x), "r"(rows.y));
}
#else
constexpr uint32_t STAGES = AKIN_TURING_STAGES;

__device__ __forceinline__ void multiply_8x8x16(int &left, int &right, uint32_t a, uint32_t b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(left), "+r"(right)
        : "r"(a), "r"(b));
}

__device__ __forceinline__ void multiply(int (&sums)[4], uint2 upper, uint2 lower, uint2 rows) {
    multiply_8x8x16(sums[0], sums[1], upper.x, rows.x);
    multiply_8x8x16(sums[2], sums[3], lower.x, rows.x);
    multiply_8x8x16(sums[0], sums[1], upper.y, rows.y);
    multiply_8x8x16(sums[2], sums[3], lower.y, rows.y);
}
#endif

constexpr uint32_t QUARTERS = 4, QUARTER_LINES = AKIN_TILE_ROWS / QUARTERS;
constexpr uint32_t BAND = 16;                 /* Queries in one instruction. */
constexpr uint32_t PAIRS = QUARTER_LINES / 8; /* Instructions across a quarter. */
static_assert(QUARTERS * AKIN_WARP == AKIN_PORTABLE_PANEL_THREADS, "a warp for each quarter");

template <uint32_t QUERIES> struct Screen {
    static constexpr uint32_t WARP_QUERIES = QUERIES < 64 ? QUERIES : 64;
    static constexpr uint32_t BANDS = WARP_QUERIES / BAND;
    static constexpr uint32_t THREADS = QUERIES / WARP_QUERIES * AKIN_PORTABLE_PANEL_THREADS;
    static constexpr uint32_t STAGE_BYTES = AKIN_TILE_STEP_BYTES + QUERIES * AKIN_CODE_STEP;

    const akin_search_args &args;
    char *shared;
    uint32_t tile, first_query;

    static __device__ uint32_t quarter() {
        return threadIdx.x / AKIN_WARP % QUARTERS;
    }

    /* Counted within the block: the first of the queries, 8 apart, that this thread sees. */
    static __device__ uint32_t own_query() {
        return threadIdx.x / (AKIN_WARP * QUARTERS) * WARP_QUERIES + Warp::lane() / 4;
    }

    static __device__ uint4 own_chunk(const char *lines, uint32_t line) {
        return *reinterpret_cast<const uint4 *>(lines + swizzled(line, Warp::lane() % 4 * CHUNK));
    }

    __device__ __forceinline__ void fetch(const int8_t *rows, uint32_t step) const {
        char *stage = shared + size_t{step % STAGES} * STAGE_BYTES;
        rows += size_t{step} * AKIN_TILE_STEP_BYTES;
#pragma unroll
        for (uint32_t at = 0; at < AKIN_TILE_STEP_BYTES; at += THREADS * CHUNK)
            copy_chunk(stage + (at + threadIdx.x * CHUNK), rows + (at + threadIdx.x * CHUNK));
        for (uint32_t at = threadIdx.x * CHUNK; at < QUERIES * AKIN_CODE_STEP;
             at += THREADS * CHUNK) {
            uint32_t byte = first_query % AKIN_PANEL_QUERIES * AKIN_CODE_STEP + at;
            const int8_t *panel =
                panel_codes(args, first_query / AKIN_PANEL_QUERIES + byte / AKIN_PANEL_STEP_BYTES);
            copy_chunk(stage + AKIN_TILE_STEP_BYTES + at,
                       panel + (step * AKIN_PANEL_STEP_BYTES + byte % AKIN_PANEL_STEP_BYTES));
        }
    }

    __device__ __forceinline__ void multiply_step(int (&products)[BANDS][PAIRS][4],
                                                  uint32_t step) const {
        const char *stage = shared + size_t{step % STAGES} * STAGE_BYTES;
        uint4 rows[PAIRS];
#pragma unroll
        for (uint32_t pair = 0; pair < PAIRS; pair++)
            rows[pair] = own_chunk(stage, quarter() * QUARTER_LINES + 8 * pair + Warp::lane() / 4);
#pragma unroll
        for (uint32_t band = 0; band < BANDS; band++) {
            uint4 upper = own_chunk(stage + AKIN_TILE_STEP_BYTES, own_query() + band * BAND);
            uint4 lower = own_chunk(stage + AKIN_TILE_STEP_BYTES, own_query() + band * BAND + 8);
#pragma unroll
            for (uint32_t pair = 0; pair < PAIRS; pair++)
                multiply(products[band][pair], {upper.x, upper.y}, {lower.x, lower.y},
                         {rows[pair].x, rows[pair].y});
#pragma unroll
            for (uint32_t pair = 0; pair < PAIRS; pair++)
                multiply(products[band][pair], {upper.z, upper.w}, {lower.z, lower.w},
                         {rows[pair].z, rows[pair].w});
        }
    }

    /* Leaves each quarter's keys in found[query][group][quarter]. */
    template <bool MASKED>
    __device__ __forceinline__ void fold(const int (&products)[BANDS][PAIRS][4],
                                         uint64_t shared_live, akin_group_keys *found) const {
        uint32_t group = Warp::lane() % 4, first_pair = quarter() * PAIRS;
        const TermsPair *terms = terms_of_tile(args, tile);
        TermsPair pairs[PAIRS];
#pragma unroll
        for (uint32_t pair = 0; pair < PAIRS; pair++)
            pairs[pair] = terms[(first_pair + pair) * AKIN_TILE_GROUPS + group];
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = own_query() + 8 * eighth, at = eighth % 2 * 2;
            akin_query_terms query_terms = terms_of_query(args, first_query + query);
            uint64_t live =
                MASKED && args.mask_of
                    ? mask_of_query(args, first_query + query)[tile * AKIN_TILE_GROUPS + group]
                    : shared_live;
            float keys[2 * PAIRS];
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++)
                keys[i] = key_of<MASKED>(products[eighth / 2][i / 2][at + i % 2], query_terms,
                                         pairs[i / 2].rows[i % 2], 2 * first_pair + i, live);
            found[(query * AKIN_TILE_GROUPS + group) * QUARTERS + quarter()] =
                highest_two(keys, 2 * first_pair, 1);
        }
    }

    __device__ __forceinline__ void run() const {
        const int8_t *rows = akin_codes_at(&args.layout, locate_tile(args, tile));
        uint64_t live = args.masks[tile * AKIN_TILE_GROUPS + Warp::lane() % 4];
        uint32_t steps = args.layout.code_pitch / AKIN_CODE_STEP;
        for (uint32_t step = 0; step < STAGES - 1; step++) {
            if (step < steps)
                fetch(rows, step);
            copies_commit();
        }
        int products[BANDS][PAIRS][4] = {};
        for (uint32_t step = 0; step < steps; step++) {
            copies_wait<STAGES - 2>();
            __syncthreads();
            if (step + STAGES - 1 < steps)
                fetch(rows, step + STAGES - 1);
            copies_commit();
            multiply_step(products, step);
        }
        __syncthreads();

        auto *found = reinterpret_cast<akin_group_keys *>(shared);
        if (!args.mask_of && __all_sync(WHOLE_WARP, live == UINT64_MAX))
            fold<false>(products, live, found);
        else
            fold<true>(products, live, found);
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < QUERIES * AKIN_TILE_GROUPS; i += THREADS) {
            akin_group_keys keys = {AKIN_NO_KEY, AKIN_NO_KEY};
            for (uint32_t other = 0; other < QUARTERS; other++)
                merge_keys(keys, found[i * QUARTERS + other]);
            put_keys(args, first_query + i / AKIN_TILE_GROUPS,
                     tile * AKIN_TILE_GROUPS + i % AKIN_TILE_GROUPS, keys);
        }
    }
};

template <uint32_t QUERIES> __device__ __forceinline__ void screen(const akin_search_args &args) {
    extern __shared__ uint4 memory[];
    uint32_t across = (args.queries + QUERIES - 1) / QUERIES;
    Screen<QUERIES>{args, reinterpret_cast<char *>(memory),
                    args.sides[args.side].first_tile + blockIdx.x / across,
                    blockIdx.x % across * QUERIES}
        .run();
}

} // namespace

extern "C" __global__ void __launch_bounds__(Screen<16>::THREADS)
    screen_portable_16(const __grid_constant__ akin_search_args args) {
    screen<16>(args);
}

extern "C" __global__ void __launch_bounds__(Screen<64>::THREADS)
    screen_portable_64(const __grid_constant__ akin_search_args args) {
    screen<64>(args);
}

extern "C" __global__ void __launch_bounds__(Screen<128>::THREADS)
    screen_portable_128(const __grid_constant__ akin_search_args args) {
    screen<128>(args);
}
