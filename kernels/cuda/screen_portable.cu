/* The screen for every card from Turing (sm_75) on, in three widths; and that for several fields.
 *
 * Mapping:    a block takes 16, 64 or 128 queries through a few tiles, a grid apart. Blocks that
 *             share a tile are neighbours, so it is read from memory once. A warp multiplies up to
 *             64 queries by a quarter of the tile's lines, which hold 16 positions of each group.
 * Invariants: dynamic shared memory has room for STAGES steps of the tile and the queries, and then
 *             for the warps' stashes. With fields, a block has one tile.
 *
 * With blocks of 64 queries, 1024 queries read the codes from L2 16 times. Blocks of 128 were no
 * faster on an H200, because a multiprocessor holds only one of them. */
#include "kernels/cuda/matrices.cuh"
#include "kernels/cuda/stash.cuh"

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

template <uint32_t QUERIES, bool SAMPLES = false> struct Screen {
    static constexpr uint32_t WARP_QUERIES = QUERIES < 64 ? QUERIES : 64;
    static constexpr uint32_t BANDS = WARP_QUERIES / BAND;
    static constexpr uint32_t THREADS = QUERIES / WARP_QUERIES * AKIN_PORTABLE_PANEL_THREADS;
    static constexpr uint32_t STAGE_BYTES = AKIN_TILE_STEP_BYTES + QUERIES * AKIN_CODE_STEP;
    /* A thread's queries are counted in eighths, and it has 16 rows of each. */
    static constexpr uint32_t EIGHTHS = 2 * BANDS, ROWS = 2 * PAIRS;
    using Bounds = float[EIGHTHS][ROWS];

    const akin_search_args &args;
    char *shared;
    uint32_t nth, stride, first_query; /* `nth` counts the tiles that the screen reads. */
    char *spare = shared;              /* The stage that no copy is on its way to. */
    Stash<PlainBounds> stash = {args, shared + size_t{STAGES} * STAGE_BYTES};

    static __device__ uint32_t quarter() {
        return threadIdx.x / AKIN_WARP % QUARTERS;
    }

    /* Counted within the block: the first of the queries, 8 apart, that this thread sees. */
    static __device__ uint32_t own_query() {
        return threadIdx.x / (AKIN_WARP * QUARTERS) * WARP_QUERIES + Warp::lane() / 4;
    }

    __device__ akin_place place_of(uint32_t tile, uint32_t piece) const {
        return SAMPLES ? locate_piece(args, tile, piece)
                       : locate_tile(args, args.scan.first + tile);
    }

    /* Where this thread's copies have got to, STAGES - 1 steps ahead of the products. */
    struct Feed {
        const akin_layout &layout;
        const akin_generation &generation;
        const int8_t *queries;
        uint32_t width, nth, end;
        uint32_t step = 0, stage = 0;
        const int8_t *rows = nullptr;
    };

    __device__ __forceinline__ void fetch(Feed &feed) const {
        char *stage = shared + (feed.stage++ % STAGES * STAGE_BYTES + threadIdx.x * CHUNK);
        if (feed.nth >= feed.end) {
            copies_commit();
            return;
        }
        uint32_t pitch = feed.width, own = threadIdx.x * CHUNK;
        /* In a sample, each lane finds one piece for the whole warp. */
        if (begins_run(feed.layout, feed.generation, feed.step))
            feed.rows =
                run_of_tile(feed.layout, place_of(feed.nth, Warp::lane() % PIECES), feed.step);
#pragma unroll
        for (uint32_t at = 0; at < AKIN_TILE_STEP_BYTES; at += THREADS * CHUNK) {
            const int8_t *rows = feed.rows;
            if (SAMPLES) // NOLINTNEXTLINE(performance-no-int-to-ptr): a shuffle takes no pointer
                rows = reinterpret_cast<const int8_t *>(__shfl_sync(
                    WHOLE_WARP, reinterpret_cast<uintptr_t>(rows), (at + own) / PIECE_BYTES));
            copy_chunk(stage + at, rows + own + at);
        }
        const int8_t *queries = feed.queries + size_t{feed.step} * AKIN_PANEL_STEP_BYTES;
#pragma unroll
        for (uint32_t at = 0; at < QUERIES * AKIN_CODE_STEP; at += THREADS * CHUNK)
            if (own < QUERIES * AKIN_CODE_STEP)
                copy_chunk(stage + AKIN_TILE_STEP_BYTES + at,
                           queries + (at / AKIN_PANEL_STEP_BYTES * AKIN_PANEL_QUERIES * pitch +
                                      at % AKIN_PANEL_STEP_BYTES));
        copies_commit();
        feed.rows += AKIN_TILE_STEP_BYTES;
        if (++feed.step == pitch / AKIN_CODE_STEP) {
            feed.step = 0;
            feed.nth += stride;
        }
    }

    __device__ __forceinline__ Feed start_feed(const akin_layout &layout,
                                               const akin_generation &generation,
                                               uint32_t end) const {
        uint32_t own = first_query % AKIN_PANEL_QUERIES * AKIN_CODE_STEP + threadIdx.x * CHUNK;
        Feed feed = {layout,
                     generation,
                     panel_codes(generation, first_query / AKIN_PANEL_QUERIES) + own,
                     generation.width,
                     nth,
                     end};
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
        for (uint32_t step = 0; step < feed.width / AKIN_CODE_STEP; step++) {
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
    }

    __device__ uint32_t own_group() const {
        return (args.scan.first + nth) * AKIN_TILE_GROUPS + Warp::lane() % 4;
    }

    __device__ uint32_t query_of(uint32_t eighth) const {
        return first_query + own_query() + 8 * eighth;
    }

    /* Returns a bit for each of this thread's rows, and some more. */
    __device__ uint32_t live_rows(uint32_t eighth) const {
        constexpr uint32_t OWN = PIECES / QUARTERS;
        const uint64_t *mask = mask_of_query(args, query_of(eighth));
        return (SAMPLES ? mask_of_pieces<OWN>(args, mask, nth, Warp::lane() % 4, OWN * quarter())
                        : mask[own_group()]) >>
               ROWS * quarter();
    }

    /* Calls use(eighth, i, upper bound, the query's terms, the row's terms) for each product. */
    template <class Use>
    __device__ __forceinline__ void bound(const int (&products)[BANDS][PAIRS][4],
                                          const akin_layout &layout,
                                          const akin_generation &generation, Use use) const {
        TermsPair pairs[PAIRS];
#pragma unroll
        for (uint32_t pair = 0; pair < PAIRS; pair++) {
            uint32_t own = quarter() * PAIRS + pair;
            const TermsPair *terms =
                terms_of_tile(layout, generation, place_of(nth, own * 2 / PIECE_POSITIONS));
            pairs[pair] = terms[own * AKIN_TILE_GROUPS + Warp::lane() % 4];
        }
#pragma unroll
        for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++) {
            akin_query_terms query = terms_of_query(args, generation, query_of(eighth));
#pragma unroll
            for (uint32_t i = 0; i < ROWS; i++) {
                akin_row_terms row = pairs[i / 2].rows[i % 2];
                int product = products[eighth / 2][i / 2][eighth % 2 * 2 + i % 2];
                use(eighth, i, akin_row_upper_bound(product, &query, row), query, row);
            }
        }
    }

    /* The quarters' estimates meet in the spare stage, as [query][group][quarter]. */
    __device__ __forceinline__ void sample(const Bounds &estimates) const {
        auto *highest = reinterpret_cast<float *>(spare);
        uint32_t live = 0;
        __syncthreads();
#pragma unroll
        for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++) {
            live = eighth == 0 || args.mask_of ? live_rows(eighth) : live;
            uint32_t query = own_query() + 8 * eighth;
            float own = AKIN_NO_BOUND;
#pragma unroll
            for (uint32_t i = 0; i < ROWS; i++)
                own = live >> i & 1 ? fmaxf(own, estimates[eighth][i]) : own;
            highest[(query * AKIN_TILE_GROUPS + Warp::lane() % 4) * QUARTERS + quarter()] = own;
        }
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < QUERIES * AKIN_TILE_GROUPS; i += THREADS) {
            float4 all = reinterpret_cast<const float4 *>(highest)[i];
            put_estimate(args, first_query + i / AKIN_TILE_GROUPS,
                         nth * AKIN_TILE_GROUPS + i % AKIN_TILE_GROUPS,
                         fmaxf(fmaxf(all.x, all.y), fmaxf(all.z, all.w)));
        }
    }

    __device__ float cutoff_of(uint32_t eighth) const {
        return terms_of_query(args, generation_of(args), query_of(eighth)).cutoff;
    }

    __device__ __forceinline__ void list(const Bounds &upper_bounds) {
        auto bound_at = [&](uint32_t chunk, uint32_t i) {
            return upper_bounds[chunk / 2][chunk % 2 * CHUNK_ROWS + i];
        };
        uint32_t reaching = 0;
#pragma unroll
        for (uint32_t chunk = 0; chunk < 2 * EIGHTHS; chunk++)
            reaching |= uint32_t{highest_of_chunk(chunk, bound_at) >= cutoff_of(chunk / 2)}
                        << chunk;
        if (!__any_sync(WHOLE_WARP, reaching))
            return;
        uint32_t live[EIGHTHS];
#pragma unroll
        for (uint32_t eighth = 0; eighth < EIGHTHS; eighth++) {
            live[eighth] = eighth == 0 || args.mask_of ? live_rows(eighth) : live[0];
            reaching &= ~((!(live[eighth] & 0xFF) | !(live[eighth] & 0xFF00) << 1) << 2 * eighth);
        }
        stash.add<2 * EIGHTHS>(reaching, bound_at, [&](uint32_t chunk) -> ChunkLabel {
            uint32_t first = chunk % 2 * CHUNK_ROWS;
            return {own_group() * AKIN_GROUP_ROWS + ROWS * quarter() + first,
                    query_of(chunk / 2) << 16 | (live[chunk / 2] >> first & 0xFF)};
        });
    }

    /* Emptying a stash delays the whole block, so its warps do that together. */
    __device__ __forceinline__ void report(const Bounds &bounds, bool is_last) {
        if (SAMPLES) {
            sample(bounds);
            return;
        }
        list(bounds);
        if (is_last || __syncthreads_or(stash.memory.is_due()))
            stash.empty(stash.memory.count);
    }

    /* A multiprocessor has too few warps to hide the wait for these after the products. */
    __device__ __forceinline__ void warm_terms_and_mask() const {
        constexpr uint32_t TERM_SECTORS = AKIN_TILE_TERMS_BYTES / SECTOR;
        alignas(128) __shared__ uint32_t unread[TERM_SECTORS + AKIN_WARP];
        const void *sector = terms_of_tile(args.layout, generation_of(args), place_of(nth, 0)) +
                             threadIdx.x * (SECTOR / sizeof(TermsPair));
        if (threadIdx.x == TERM_SECTORS)
            sector = args.masks + own_group();
        if (threadIdx.x <= TERM_SECTORS)
            copy_word_through_cache(&unread[threadIdx.x], sector);
    }

    __device__ __forceinline__ void run() {
        const akin_generation &generation = generation_of(args);
        Feed feed = start_feed(args.layout, generation, args.scan.count);
        for (; nth < args.scan.count; nth += stride) {
            if (!SAMPLES)
                warm_terms_and_mask();
            int products[BANDS][PAIRS][4] = {};
            multiply_tile(products, feed);
            Bounds bounds;
            bound(products, args.layout, generation,
                  [&](uint32_t eighth, uint32_t i, float own, auto, auto) {
                      bounds[eighth][i] = own;
                  });
            report(bounds, nth + stride >= args.scan.count);
        }
        copies_wait<0>();
    }

    __device__ __forceinline__ void add_field(Bounds &sums, const akin_search_field &field) {
        const akin_generation &generation = field.generations[args.generation];
        int products[BANDS][PAIRS][4] = {};
        Feed feed = start_feed(field.layout, generation, nth + 1);
        multiply_tile(products, feed);
        __syncthreads(); /* The next field's feed begins with the first stage. */
        bool l2 = field.layout.metric == AKIN_L2;
        bound(products, field.layout, generation,
              [&](uint32_t eighth, uint32_t i, float own, akin_query_terms query,
                  akin_row_terms row) {
                  akin_weight weight = field.weights[min(query_of(eighth), args.queries - 1)];
                  own = akin_field_upper_bound(l2, own, akin_round_up_f32(query.offset), weight);
                  sums[eighth][i] += akin_terms_are_missing(row) ? 0 : own;
              });
    }

    __device__ __forceinline__ void run_fields() {
        Bounds sums = {};
        for (uint32_t field = 0; field < args.field_count; field++)
            add_field(sums, args.fields[field]);
#pragma unroll
        for (uint32_t i = 0; i < EIGHTHS * ROWS; i++)
            sums[i / ROWS][i % ROWS] += AKIN_UNDERFLOW;
        report(sums, true);
    }
};

template <uint32_t QUERIES, class Run>
__device__ __forceinline__ void screen(const akin_search_args &args, Run run) {
    extern __shared__ uint4 memory[];
    await_earlier_kernels();
    auto *shared = reinterpret_cast<char *>(memory);
    uint32_t across = (args.queries + QUERIES - 1) / QUERIES,
             first_query = blockIdx.x % across * QUERIES;
    uint32_t nth = blockIdx.x / across, stride = gridDim.x / across;
    if (args.estimates)
        run(Screen<QUERIES, true>{args, shared, nth, stride, first_query});
    else
        run(Screen<QUERIES, false>{args, shared, nth, stride, first_query});
}

} // namespace

extern "C" __global__ void __launch_bounds__(Screen<16>::THREADS)
    screen_portable_16(const __grid_constant__ akin_search_args args) {
    screen<16>(args, [](auto &&own) { own.run(); });
}

extern "C" __global__ void __launch_bounds__(Screen<64>::THREADS)
    screen_portable_64(const __grid_constant__ akin_search_args args) {
    screen<64>(args, [](auto &&own) { own.run(); });
}

extern "C" __global__ void __launch_bounds__(Screen<128>::THREADS)
    screen_portable_128(const __grid_constant__ akin_search_args args) {
    screen<128>(args, [](auto &&own) { own.run(); });
}

extern "C" __global__ void __launch_bounds__(Screen<AKIN_FIELDS_SCREEN_QUERIES>::THREADS)
    screen_fields(const __grid_constant__ akin_search_args args) {
    screen<AKIN_FIELDS_SCREEN_QUERIES>(args, [](auto &&own) { own.run_fields(); });
}
