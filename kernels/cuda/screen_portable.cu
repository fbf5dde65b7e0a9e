/* The screen for every card from Turing (sm_75) on, in three widths; and that for several fields.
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

    __device__ __forceinline__ void fetch(const int8_t *rows, int8_t *queries, uint32_t pitch,
                                          uint32_t step) const {
        char *stage = shared + size_t{step % STAGES} * STAGE_BYTES;
        rows += size_t{step} * AKIN_TILE_STEP_BYTES;
#pragma unroll
        for (uint32_t at = 0; at < AKIN_TILE_STEP_BYTES; at += THREADS * CHUNK)
            copy_chunk(stage + (at + threadIdx.x * CHUNK), rows + (at + threadIdx.x * CHUNK));
        for (uint32_t at = threadIdx.x * CHUNK; at < QUERIES * AKIN_CODE_STEP;
             at += THREADS * CHUNK) {
            uint32_t byte = first_query % AKIN_PANEL_QUERIES * AKIN_CODE_STEP + at;
            const int8_t *panel = panel_codes(
                queries, pitch, first_query / AKIN_PANEL_QUERIES + byte / AKIN_PANEL_STEP_BYTES);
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

    /* Afterwards shared memory is free. */
    __device__ __forceinline__ void multiply_tile(int (&products)[BANDS][PAIRS][4],
                                                  const akin_layout &layout,
                                                  int8_t *queries) const {
        const int8_t *rows = akin_codes_at(&layout, locate_tile(args, tile));
        uint32_t pitch = layout.code_pitch, steps = pitch / AKIN_CODE_STEP;
        for (uint32_t step = 0; step < STAGES - 1; step++) {
            if (step < steps)
                fetch(rows, queries, pitch, step);
            copies_commit();
        }
        for (uint32_t step = 0; step < steps; step++) {
            copies_wait<STAGES - 2>();
            __syncthreads();
            if (step + STAGES - 1 < steps)
                fetch(rows, queries, pitch, step + STAGES - 1);
            copies_commit();
            multiply_step(products, step);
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

    /* The quarters' keys meet in [query][group][quarter]. */
    __device__ TopKeys *found() const {
        return reinterpret_cast<TopKeys *>(shared);
    }

    __device__ __forceinline__ void hand_in(uint32_t query, const float (&keys)[2 * PAIRS]) const {
        uint32_t first = 2 * PAIRS * quarter();
        found()[(query * AKIN_TILE_GROUPS + Warp::lane() % 4) * QUARTERS + quarter()] =
            args.thirds ? highest<true>(keys, first, 1) : highest<false>(keys, first, 1);
    }

    __device__ __forceinline__ void merge_quarters() const {
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < QUERIES * AKIN_TILE_GROUPS; i += THREADS) {
            TopKeys keys = found()[i * QUARTERS];
            for (uint32_t other = 1; other < QUARTERS; other++) {
                TopKeys more = found()[i * QUARTERS + other];
                keys.add(more.best);
                keys.add(more.second);
                keys.add(more.third);
            }
            put_keys(args, first_query + i / AKIN_TILE_GROUPS,
                     tile * AKIN_TILE_GROUPS + i % AKIN_TILE_GROUPS, keys);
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
            float keys[2 * PAIRS];
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++)
                keys[i] = key_of<MASKED>(product_at(products, eighth, i), query_terms,
                                         pairs[i / 2].rows[i % 2], 2 * PAIRS * quarter() + i, live);
            hand_in(query, keys);
        }
    }

    __device__ __forceinline__ void run() const {
        uint64_t live = args.masks[tile * AKIN_TILE_GROUPS + Warp::lane() % 4];
        int products[BANDS][PAIRS][4] = {};
        multiply_tile(products, args.layout, args.sides[args.side].codes);
        if (!args.mask_of && __all_sync(WHOLE_WARP, live == UINT64_MAX))
            fold<false>(products, live);
        else
            fold<true>(products, live);
        merge_quarters();
    }

    __device__ __forceinline__ void add_field(float (&keys)[2 * BANDS][2 * PAIRS],
                                              const akin_search_field &field) const {
        const akin_side &side = field.sides[args.side];
        int products[BANDS][PAIRS][4] = {};
        TermsPair pairs[PAIRS];
        multiply_tile(products, field.layout, side.codes);
        load_terms(pairs, field.layout);
        bool l2 = field.layout.metric == AKIN_L2;
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = min(first_query + own_query() + 8 * eighth, args.queries - 1);
            akin_query_terms terms = side.terms[query];
            akin_weight weight = field.weights[query];
            float offset = akin_round_up_f32(terms.offset);
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++) {
                akin_row_terms row = pairs[i / 2].rows[i % 2];
                float key = akin_row_key(product_at(products, eighth, i), &terms, row);
                key = akin_field_key(l2, key, offset, weight);
                keys[eighth][i] += akin_terms_are_missing(row) ? 0 : key;
            }
        }
    }

    __device__ __forceinline__ void run_fields() const {
        float keys[2 * BANDS][2 * PAIRS] = {};
        for (uint32_t field = 0; field < args.field_count; field++)
            add_field(keys, args.fields[field]);
#pragma unroll
        for (uint32_t eighth = 0; eighth < 2 * BANDS; eighth++) {
            uint32_t query = own_query() + 8 * eighth;
            uint64_t live = own_mask(query) >> 2 * PAIRS * quarter();
#pragma unroll
            for (uint32_t i = 0; i < 2 * PAIRS; i++)
                keys[eighth][i] = live >> i & 1 ? keys[eighth][i] + AKIN_UNDERFLOW : AKIN_NO_KEY;
            hand_in(query, keys[eighth]);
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
            args.sides[args.side].first_tile + blockIdx.x / across, blockIdx.x % across * QUERIES};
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
