/* The screen for every card from Turing (sm_75) on, in three widths; and that for several fields.
 *
 * Mapping:    a block takes 16, 64 or 128 queries through a few tiles, a grid apart. Blocks that
 *             share a tile are neighbours, so it is read from memory once. A warp multiplies up to
 *             64 queries by a quarter of the tile's lines, which hold 16 positions of each group.
 *             The quarters' upper bounds then meet in shared memory.
 * Invariants: dynamic shared memory has room for STAGES steps of the tile and the queries. With
 *             fields, a block has one tile.
 *
 * With blocks of 64 queries, 1024 queries read the codes from L2 16 times. Blocks of 128 were no
 * faster on an H200, because a multiprocessor holds only one of them. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/matrices.cuh"

namespace {

#if __CUDA_ARCH__ >= 800
constexpr uint32_t STAGES = AKIN_PORTABLE_STAGES;

/* 16 queries by 8 rows by 32 columns. */
__device__ __forceinline__ void multiply(int (&sums)[4], uint4 queries, uint2 rows) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(queries.x), "r"(queries.y), "r"(queries.z), "r"(queries.w), "r"(rows.x), "r"(rows.y));
}
#else
constexpr uint32_t STAGES = AKIN_TURING_STAGES;

__device__ __forceinline__ void multiply_8x8x16(int &left, int &right, uint32_t a, uint32_t b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(left), "+r"(right)
        : "r"(a), "r"(b));
}

__device__ __forceinline__ void multiply(int (&sums)[4], uint4 queries, uint2 rows) {
    multiply_8x8x16(sums[0], sums[1], queries.x, rows.x);
    multiply_8x8x16(sums[2], sums[3], queries.y, rows.x);
    multiply_8x8x16(sums[0], sums[1], queries.z, rows.y);
    multiply_8x8x16(sums[2], sums[3], queries.w, rows.y);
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
    static_assert(sizeof(TopBounds[QUERIES][AKIN_TILE_GROUPS][QUARTERS]) <= STAGE_BYTES,
                  "see found()");

    const akin_search_args &args;
    char *shared;
    uint32_t tile, stride, first_query;
    char *spare = shared; /* The stage that no copy is on its way to. */

    static __device__ uint32_t quarter() {
        return threadIdx.x / AKIN_WARP % QUARTERS;
    }

    /* Counted within the block: the first of the queries, 8 apart, that this thread sees. */
    static __device__ uint32_t own_query() {
        return threadIdx.x / (AKIN_WARP * QUARTERS) * WARP_QUERIES + Warp::lane() / 4;
    }

    /* Where this thread's copies have got to, STAGES - 1 steps ahead of the products. */
    struct Feed {
        const akin_layout &layout;
        const int8_t *queries;
        uint32_t tile, end_tile;
        uint32_t step = 0, stage = 0;
        const int8_t *rows = nullptr;
    };

    __device__ __forceinline__ void fetch(Feed &feed) const {
        char *stage = shared + (feed.stage++ % STAGES * STAGE_BYTES + threadIdx.x * CHUNK);
        if (feed.tile >= feed.end_tile) {
            copies_commit();
            return;
        }
        uint32_t pitch = feed.layout.code_pitch;
        if (feed.step == 0)
            feed.rows = akin_codes_at(&feed.layout, locate_tile(args, feed.tile)) +
                        size_t{threadIdx.x} * CHUNK;
#pragma unroll
        for (uint32_t at = 0; at < AKIN_TILE_STEP_BYTES; at += THREADS * CHUNK)
            copy_chunk(stage + at, feed.rows + at);
        const int8_t *queries = feed.queries + size_t{feed.step} * AKIN_PANEL_STEP_BYTES;
#pragma unroll
        for (uint32_t at = 0; at < QUERIES * AKIN_CODE_STEP; at += THREADS * CHUNK)
            if (threadIdx.x * CHUNK < QUERIES * AKIN_CODE_STEP)
                copy_chunk(stage + AKIN_TILE_STEP_BYTES + at,
                           queries + (at / AKIN_PANEL_STEP_BYTES * AKIN_PANEL_QUERIES * pitch +
                                      at % AKIN_PANEL_STEP_BYTES));
        copies_commit();
        feed.rows += AKIN_TILE_STEP_BYTES;
        if (++feed.step == pitch / AKIN_CODE_STEP) {
            feed.step = 0;
            feed.tile += stride;
        }
    }

    __device__ __forceinline__ Feed start_feed(const akin_layout &layout, int8_t *queries,
                                               uint32_t end_tile) const {
        uint32_t own = first_query % AKIN_PANEL_QUERIES * AKIN_CODE_STEP + threadIdx.x * CHUNK;
        Feed feed = {
            layout, panel_codes(queries, layout.code_pitch, first_query / AKIN_PANEL_QUERIES) + own,
            tile, end_tile};
        for (uint32_t step = 0; step < STAGES - 1; step++)
            fetch(feed);
        return feed;
    }

    __device__ __forceinline__ void multiply_step(int (&products)[BANDS][PAIRS][4],
                                                  const char *stage) const {
        uint32_t lane = Warp::lane(), first_of_warp = own_query() - lane / 4;
        uint4 rows[PAIRS];
#pragma unroll
        for (uint32_t pair = 0; pair < PAIRS; pair++)
            rows[pair] = load_matrices<false>(
                stage + (swizzled(quarter() * QUARTER_LINES + lane % 8, lane / 8 * CHUNK) +
                         pair * 8 * AKIN_CODE_STEP));
#pragma unroll
        for (uint32_t band = 0; band < BANDS; band++) {
#pragma unroll
            for (uint32_t half = 0; half < 2; half++) {
                uint4 queries =
                    load_matrices<false>(stage + (AKIN_TILE_STEP_BYTES +
                                                  swizzled(first_of_warp + lane % BAND,
                                                           (2 * half + lane / BAND) * CHUNK) +
                                                  band * BAND * AKIN_CODE_STEP));
#pragma unroll
                for (uint32_t pair = 0; pair < PAIRS; pair++)
                    multiply(products[band][pair], queries,
                             half ? uint2{rows[pair].z, rows[pair].w}
                                  : uint2{rows[pair].x, rows[pair].y});
            }
        }
    }

    __device__ __forceinline__ void multiply_tile(int (&products)[BANDS][PAIRS][4], Feed &feed) {
        for (uint32_t step = 0; step < feed.layout.code_pitch / AKIN_CODE_STEP; step++) {
            copies_wait<STAGES - 2>();
            __syncthreads();
            spare = shared + size_t{(feed.stage + 1) % STAGES} * STAGE_BYTES;
            /* Of two warps that share a tensor core, one keeps it busy while the other fetches. */
            bool fetches_first =
                THREADS == AKIN_PORTABLE_PANEL_THREADS || threadIdx.x < AKIN_PORTABLE_PANEL_THREADS;
            if (fetches_first)
                fetch(feed);
            multiply_step(products, spare);
            if (!fetches_first)
                fetch(feed);
        }
        __syncthreads();
    }

    /* Those of this thread's 16 rows. */
    __device__ __forceinline__ void load_terms(TermsPair (&pairs)[PAIRS],
                                               const akin_layout &layout) const {
        const auto *terms =
            reinterpret_cast<const TermsPair *>(akin_terms_at(&layout, locate_tile(args, tile)));
#pragma unroll
        for (uint32_t pair = 0; pair < PAIRS; pair++)
            pairs[pair] = terms[(quarter() * PAIRS + pair) * AKIN_TILE_GROUPS + Warp::lane() % 4];
    }

    /* A thread's queries are counted in eighths, and its rows by i. */
    static __device__ __forceinline__ int product_at(const int (&products)[BANDS][PAIRS][4],
                                                     uint32_t eighth, uint32_t i) {
        return products[eighth / 2][i / 2][eighth % 2 * 2 + i % 2];
    }

    __device__ uint64_t own_mask(uint32_t query) const {
        return mask_of_query(args, first_query + query)[tile * AKIN_TILE_GROUPS + Warp::lane() % 4];
    }

    /* The quarters' upper bounds meet in [query][group][quarter]. */
    __device__ TopBounds *found() const {
        return reinterpret_cast<TopBounds *>(spare);
    }

    __device__ __forceinline__ void submit_hits(uint32_t query,
                                                const float (&upper_bounds)[2 * PAIRS]) const {
        uint32_t first = 2 * PAIRS * quarter();
        found()[(query * AKIN_TILE_GROUPS + Warp::lane() % 4) * QUARTERS + quarter()] =
            args.thirds ? highest<true>(upper_bounds, first, 1)
                        : highest<false>(upper_bounds, first, 1);
    }

    __device__ __forceinline__ void merge_quarters() const {
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < QUERIES * AKIN_TILE_GROUPS; i += THREADS) {
            TopBounds upper_bounds = found()[i * QUARTERS];
            for (uint32_t other = 1; other < QUARTERS; other++) {
                TopBounds more = found()[i * QUARTERS + other];
                upper_bounds.add(more.best);
                upper_bounds.add(more.second);
                upper_bounds.add(more.third);
            }
            put_bounds(args, first_query + i / AKIN_TILE_GROUPS,
                       tile * AKIN_TILE_GROUPS + i % AKIN_TILE_GROUPS, upper_bounds);
        }
    }

    template <bool MASKED>
    __device__ __forceinline__ void fold(const int (&products)[BANDS][PAIRS][4],
                                         uint64_t shared_live) const {
        TermsPair pairs[PAIRS];
        load_terms(pairs, args.layout);
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = own_query() + 8 * eighth;
            akin_query_terms query_terms = terms_of_query(args, first_query + query);
            uint64_t live = MASKED && args.mask_of ? own_mask(query) : shared_live;
            float upper_bounds[2 * PAIRS];
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++)
                upper_bounds[i] = upper_bound_of<MASKED>(product_at(products, eighth, i),
                                                         query_terms, pairs[i / 2].rows[i % 2],
                                                         2 * PAIRS * quarter() + i, live);
            submit_hits(query, upper_bounds);
        }
    }

    __device__ __forceinline__ void run() {
        const akin_generation &generation = args.generations[args.generation];
        Feed feed = start_feed(args.layout, generation.codes, generation.end_tile);
        for (; tile < generation.end_tile; tile += stride) {
            uint64_t live = args.masks[tile * AKIN_TILE_GROUPS + Warp::lane() % 4];
            if (threadIdx.x < AKIN_TILE_TERMS_BYTES / SECTOR)
                prefetch_sector(terms_of_tile(args, tile) +
                                threadIdx.x * (SECTOR / sizeof(TermsPair)));
            int products[BANDS][PAIRS][4] = {};
            multiply_tile(products, feed);
            if (!args.mask_of && __all_sync(WHOLE_WARP, live == UINT64_MAX))
                fold<false>(products, live);
            else
                fold<true>(products, live);
            merge_quarters();
        }
    }

    __device__ __forceinline__ void add_field(float (&upper_bounds)[2 * BANDS][2 * PAIRS],
                                              const akin_search_field &field) {
        const akin_generation &generation = field.generations[args.generation];
        int products[BANDS][PAIRS][4] = {};
        TermsPair pairs[PAIRS];
        Feed feed = start_feed(field.layout, generation.codes, tile + 1);
        multiply_tile(products, feed);
        load_terms(pairs, field.layout);
        bool l2 = field.layout.metric == AKIN_L2;
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = min(first_query + own_query() + 8 * eighth, args.queries - 1);
            akin_query_terms terms = generation.terms[query];
            akin_weight weight = field.weights[query];
            float offset = akin_round_up_f32(terms.offset);
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++) {
                akin_row_terms row = pairs[i / 2].rows[i % 2];
                float upper_bound =
                    akin_row_upper_bound(product_at(products, eighth, i), &terms, row);
                upper_bound = akin_field_upper_bound(l2, upper_bound, offset, weight);
                upper_bounds[eighth][i] += akin_terms_are_missing(row) ? 0 : upper_bound;
            }
        }
    }

    __device__ __forceinline__ void run_fields() {
        float upper_bounds[2 * BANDS][2 * PAIRS] = {};
        for (uint32_t field = 0; field < args.field_count; field++)
            add_field(upper_bounds, args.fields[field]);
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = own_query() + 8 * eighth;
            uint64_t live = own_mask(query) >> 2 * PAIRS * quarter();
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++)
                upper_bounds[eighth][i] =
                    live >> i & 1 ? upper_bounds[eighth][i] + AKIN_UNDERFLOW : AKIN_NO_BOUND;
            submit_hits(query, upper_bounds[eighth]);
        }
        merge_quarters();
    }
};

template <uint32_t QUERIES>
__device__ __forceinline__ Screen<QUERIES> screen(const akin_search_args &args) {
    extern __shared__ uint4 memory[];
    await_earlier_kernels();
    uint32_t across = (args.queries + QUERIES - 1) / QUERIES;
    return {args, reinterpret_cast<char *>(memory),
            args.generations[args.generation].first_tile + blockIdx.x / across, gridDim.x / across,
            blockIdx.x % across * QUERIES};
}

} // namespace

extern "C" __global__ void __launch_bounds__(Screen<16>::THREADS)
    screen_portable_16(const __grid_constant__ akin_search_args args) {
    screen<16>(args).run();
}

extern "C" __global__ void __launch_bounds__(Screen<64>::THREADS)
    screen_portable_64(const __grid_constant__ akin_search_args args) {
    screen<64>(args).run();
}

extern "C" __global__ void __launch_bounds__(Screen<128>::THREADS)
    screen_portable_128(const __grid_constant__ akin_search_args args) {
    screen<128>(args).run();
}

extern "C" __global__ void __launch_bounds__(Screen<AKIN_FIELDS_SCREEN_QUERIES>::THREADS)
    screen_fields(const __grid_constant__ akin_search_args args) {
    screen<AKIN_FIELDS_SCREEN_QUERIES>(args).run_fields();
}
