/* The screen for Hopper (sm_90a). Limited by memory up to about 128 queries, then by the tensor
 * cores, or on narrow codes by the listing of rows.
 *
 * Mapping:    block (x, y) takes `panels` panels of 64 queries, and every gridDim.y-th tile. One
 *             thread streams the tiles' codes through a ring in shared memory, a step of 64 columns
 *             to a stage. Another brings the queries, and two warps stream the rows' terms. A
 *             warpgroup for each panel multiplies, which leaves 64 x 256 margins in its registers
 *             (margins.cuh), and lists the rows whose margins reach the cutoff. The score matrix is
 *             never stored.
 * Clusters:   blocks that neighbour in x want the same tiles, so each fetches a share of a stage
 *             for all. A stage is free again when every warp of the cluster has released it.
 * Invariants: a cluster has one or two blocks, and gridDim.x is a multiple of that. The launcher
 *             sizes shared memory.
 *
 * On an H200 with 1024 queries, it multiplies at the card's measured int8 rate, and the card is at
 * its power limit. Staggering the warpgroups gains 2 to 4%. Prefetching tiles to L2, and clusters
 * of four blocks, were slower. Putting off all listing to the kernel's end gained 2%. */
#include "kernels/cuda/bounding.cuh"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/ring.cuh"

namespace {

constexpr uint32_t WARPGROUP = 128, WARPGROUP_WARPS = WARPGROUP / AKIN_WARP;
constexpr uint32_t CODE_PRODUCER = 2 * WARPGROUP, TERM_PRODUCER = CODE_PRODUCER + AKIN_WARP;
constexpr uint32_t TERM_WARPS = 2, TERM_THREADS = TERM_WARPS * AKIN_WARP;
constexpr uint32_t QUERY_PRODUCER = TERM_PRODUCER + TERM_THREADS;
static_assert(CODE_PRODUCER + WARPGROUP == AKIN_HOPPER_THREADS, "two consumers and the producers");

/* What the start of shared memory holds. */
struct Fixed {
    char barriers[1024];
    char stashes[2 * WARPGROUP_WARPS * AKIN_STASH_BYTES];
    uint4 factors[2][2][AKIN_PANEL_QUERIES]; /* For each panel, the high parts and the low. */
};
static_assert(sizeof(Fixed) == AKIN_HOPPER_FIXED_BYTES &&
                  sizeof(Fixed) % AKIN_HOPPER_ALIGNMENT == 0,
              "the launcher's size");

/* A stage of the ring of terms. */
struct alignas(128) TermSet {
    TermsPair pairs[AKIN_TILE_ROWS / 2];
    uint4 factors[AKIN_TILE_ROWS];
    float lengths[TERM_WARPS]; /* The greatest that each warp has seen. */
};
static_assert(sizeof(TermSet) == AKIN_HOPPER_TERM_SET_BYTES, "the launcher's size");

__device__ inline TermSet &term_set_in(const Ring &ring) {
    return *static_cast<TermSet *>(__cvta_shared_to_generic(ring.data()));
}

/* The greatest of the warp's values, which are not negative. */
__device__ inline float greatest_length(float length) {
    return akin_bits_float(__reduce_max_sync(WHOLE_WARP, akin_float_bits(length)));
}

/* Shared memory then holds these in order. Resident queries are a
 * ring of one. A stage of codes has a step of a tile, followed by that step of each panel if the
 * queries stream.
 */
struct Rings {
    Ring queries, codes, terms;

    __device__ Rings(uint32_t memory, akin_hopper_shape shape, uint32_t steps) {
        uint32_t step_bytes = shape.panels * AKIN_PANEL_STEP_BYTES;
        queries = {memory, memory + AKIN_HOPPER_FIXED_BYTES,
                   shape.resident ? steps * step_bytes : 0, 1};
        codes =
            after(queries, AKIN_TILE_STEP_BYTES + (shape.resident ? 0 : step_bytes), shape.stages);
        terms = after(codes, sizeof(TermSet), shape.term_sets);
    }

    static __device__ Ring after(const Ring &last, uint32_t stage_bytes, uint32_t length) {
        return {last.barriers + last.length * Ring::BARRIERS,
                last.stages + last.length * last.stage_bytes, stage_bytes, length};
    }
};

/* Tells the compiler that a value is the same across the warp, so that what follows from it can
 * stay in the uniform registers from which products are issued. */
__device__ inline uint32_t uniform(uint32_t value) {
    return __shfl_sync(WHOLE_WARP, value, 0);
}

/* One thread calls this, to copy this block's share of each stage. In a sample a whole warp does,
 * and a lane copies each piece of that share. Multiplying a stage takes as long as about 60 of this
 * thread's instructions, so the inner loop must be short and must not wait for addresses. */
template <bool SAMPLES, uint32_t BLOCKS>
__device__ __forceinline__ void produce_codes(const akin_search_args &args, Ring ring) {
    constexpr uint32_t COPIERS = SAMPLES ? PIECES / BLOCKS : 1;
    constexpr uint32_t SHARE = AKIN_TILE_STEP_BYTES / BLOCKS / COPIERS;
    uint32_t lane = SAMPLES ? Warp::lane() : 0;
    if (lane >= COPIERS)
        return;
    const akin_generation &generation = generation_of(args);
    uint32_t steps = generation.width / AKIN_CODE_STEP;
    uint32_t near_steps =
        min(steps, akin_near_width(&args.layout, generation.basis.axes) / AKIN_CODE_STEP);
    /* The next search takes the same sample, and other blocks may want the same tiles. */
    uint64_t policy = cache_policy(!args.estimates && gridDim.x == 1);
    uint32_t mine = (blockIdx.x % BLOCKS * COPIERS + lane) * SHARE;
    auto copy_run = [&](const int8_t *rows, uint32_t count) {
#pragma unroll 1
        for (rows += mine; count; count--, rows += AKIN_TILE_STEP_BYTES) {
            if (lane == 0)
                ring.begin_filling();
            if (SAMPLES)
                __syncwarp((1u << COPIERS) - 1);
            if (BLOCKS == 1)
                bulk_copy(ring.data() + mine, rows, SHARE, ring.full(), policy);
            else
                bulk_broadcast(ring.data() + mine, rows, SHARE, ring.full(), (1u << BLOCKS) - 1);
            ring.advance();
        }
    };
    akin_place next = locate_piece(args, blockIdx.y, mine / PIECE_BYTES);
    for (uint32_t nth = blockIdx.y; nth < args.scan.count; nth += gridDim.y) {
        akin_place tile = next;
        next = locate_piece(args, nth + gridDim.y, mine / PIECE_BYTES);
        copy_run(akin_near_codes_at(&args.layout, tile), near_steps);
        copy_run(akin_far_codes_at(&args.layout, tile), steps - near_steps);
    }
}

template <bool SAMPLES>
__device__ __forceinline__ void produce_codes(const akin_search_args &args, Ring ring) {
    if (cluster_size() == 1)
        produce_codes<SAMPLES, 1>(args, ring);
    else
        produce_codes<SAMPLES, 2>(args, ring);
}

/* One thread copies the queries: once if they are resident, and else into each stage of codes. The
 * codes' producer tells the stage's barrier to expect these bytes too. */
__device__ __forceinline__ void produce_queries(const akin_search_args &args,
                                                akin_hopper_shape shape, Rings rings) {
    uint32_t panel_bytes = generation_of(args).width * AKIN_PANEL_QUERIES;
    const int8_t *queries = panel_codes(generation_of(args), blockIdx.x * shape.panels);
    if (shape.resident) {
        rings.queries.begin_filling();
        bulk_copy(rings.queries.data(), queries, rings.queries.stage_bytes, rings.queries.full());
        return;
    }
    Ring ring = rings.codes;
    for (uint32_t nth = blockIdx.y; nth < args.scan.count; nth += gridDim.y) {
#pragma unroll 1
        for (uint32_t at = 0; at < panel_bytes; at += AKIN_PANEL_STEP_BYTES) {
            uint32_t to = ring.data() + AKIN_TILE_STEP_BYTES;
            ring.await_room();
            bulk_copy(to, queries + at, AKIN_PANEL_STEP_BYTES, ring.full());
            if (shape.panels == 2)
                bulk_copy(to + AKIN_PANEL_STEP_BYTES, queries + panel_bytes + at,
                          AKIN_PANEL_STEP_BYTES, ring.full());
            ring.advance();
        }
    }
}

/* Two warps copy each tile's terms, and make its rows' factors. They load a tile ahead. */
__device__ __forceinline__ void produce_terms(const akin_search_args &args, Ring ring) {
    constexpr uint32_t PAIRS = AKIN_TILE_ROWS / 2 / TERM_THREADS;
    uint32_t own = threadIdx.x - TERM_PRODUCER;
    float longest_codes = 127.5f * sqrtf(static_cast<float>(generation_of(args).width));
    TermsPair next[PAIRS];
    auto load = [&](uint32_t nth) {
#pragma unroll
        for (uint32_t i = 0, pair = own; i < PAIRS; i++, pair += TERM_THREADS) {
            akin_place tile = locate_piece(args, nth, pair * 2 * PIECES / AKIN_TILE_ROWS);
            next[i] = terms_of_tile(args.layout, generation_of(args), tile)[pair];
        }
    };
    load(blockIdx.y);
    for (uint32_t nth = blockIdx.y; nth < args.scan.count; nth += gridDim.y) {
        ring.await_room();
        TermSet &set = term_set_in(ring);
        float length = 0;
#pragma unroll
        for (uint32_t i = 0, pair = own; i < PAIRS; i++, pair += TERM_THREADS) {
            set.pairs[pair] = next[i];
#pragma unroll
            for (uint32_t row = 0; row < 2; row++) {
                margins::RowOperand operand(next[i].rows[row], longest_codes);
                set.factors[2 * pair + row] = operand.columns;
                length = fmaxf(length, operand.length);
            }
        }
        set.lengths[own / AKIN_WARP] = greatest_length(length);
        show_to_products();
        __syncwarp();
        if (Warp::lane() == 0)
            barrier_arrive(ring.full());
        load(nth + gridDim.y);
        ring.advance();
    }
}

__device__ __forceinline__ void release(uint32_t empty) {
    if (Warp::lane() < cluster_size())
        barrier_arrive_in(empty, Warp::lane());
}

/* A warpgroup, which has one panel of queries. */
struct Consumer {
    static constexpr uint32_t HALF_STEP = AKIN_CODE_STEP / 2 / OPERAND_UNIT;
    static constexpr uint32_t PANEL_STEP = AKIN_PANEL_STEP_BYTES / OPERAND_UNIT;
    static constexpr uint32_t TILE_STEP = AKIN_TILE_STEP_BYTES / OPERAND_UNIT;

    const akin_search_args &args;
    akin_hopper_shape shape;
    Rings rings;
    uint32_t panel;
    Fixed &fixed;
    Stash<MarginDecoder> stash = {args, fixed.stashes};
    uint32_t steps = generation_of(args).width / AKIN_CODE_STEP;
    uint32_t first_of_warp =
        blockIdx.x * shape.panels * AKIN_PANEL_QUERIES + uniform(threadIdx.x / AKIN_WARP) * 16;

    static __device__ uint32_t rows_in(const Ring &ring) {
        return operand_at(ring.stages) + ring.stage * (ring.stage_bytes / OPERAND_UNIT);
    }

    __device__ uint32_t queries_for(uint32_t rows, uint32_t step) const {
        return shape.resident
                   ? operand_at(rings.queries.stages) + (panel * steps + step) * PANEL_STEP
                   : rows + TILE_STEP + panel * PANEL_STEP;
    }

    static __device__ __forceinline__ void release_terms(const Ring &ring) {
        __syncwarp();
        if (Warp::lane() == 0)
            barrier_arrive(ring.empty());
    }

    /* Writes the panel's factors. Returns how long a row's codes may be for it to have margins. */
    __device__ __forceinline__ float prepare_margins() const {
        const akin_generation &generation = generation_of(args);
        float length = 1;
#pragma unroll
        for (uint32_t first = 0; first < AKIN_PANEL_QUERIES; first += AKIN_WARP) {
            uint32_t i = first + Warp::lane();
            uint32_t query = (blockIdx.x * shape.panels + panel) * AKIN_PANEL_QUERIES + i;
            margins::QueryOperand operand(terms_of_query(args, generation, query),
                                          generation.code_count);
            length = fmaxf(length, operand.length);
            if (threadIdx.x % WARPGROUP < AKIN_WARP) {
                fixed.factors[panel][0][i] = operand.high;
                fixed.factors[panel][1][i] = operand.low;
            }
        }
        show_to_products();
        __syncwarp();
        warpgroup_sync(panel);
        return args.estimates
                   ? 0
                   : __fdividef(margins::MOST_PRODUCT, margins::raised(greatest_length(length)));
    }

    /* Waits for the next tile's terms, and returns whether that tile has margins. */
    __device__ __forceinline__ bool await_terms(float longest_row) const {
        rings.terms.await();
        const float *lengths = term_set_in(rings.terms).lengths;
        return uniform(fmaxf(lengths[0], lengths[1]) < longest_row);
    }

    /* Each step is issued before the last has finished. `meanwhile` runs during the last ones. */
    template <class Work>
    __device__ __forceinline__ void multiply_tile(int (&products)[128], bool has_margins,
                                                  Work meanwhile) {
        Ring &ring = rings.codes;
        uint32_t previous = 0;
        if (shape.turns)
            turn_take(panel);
        if (has_margins) {
            products_begin();
            start_64x256x16(
                products,
                plain_descriptor(shared_address(fixed.factors[panel]), sizeof fixed.factors[0][0]),
                plain_descriptor(rings.terms.data() + offsetof(TermSet, factors), 0));
        }
#pragma unroll 1
        for (uint32_t step = 0; step < steps; step++) {
            uint32_t rows = rows_in(ring), queries = queries_for(rows, step);
            ring.await();
            products_begin();
            multiply_64x256x32(products, queries, rows, step | has_margins);
            multiply_64x256x32(products, queries + HALF_STEP, rows + HALF_STEP, 1);
            products_commit();
            products_wait<1>();
            if (step)
                release(previous);
            previous = ring.empty();
            ring.advance();
        }
        if (shape.turns)
            turn_pass(panel);
        meanwhile();
        products_wait<0>();
        products_claim(products);
        release(previous);
    }

    /* Emptying a stash delays the whole warpgroup, so its warps do that together. */
    __device__ __forceinline__ void empty_stashes_if_due() {
        const char *first = fixed.stashes + size_t{panel} * WARPGROUP_WARPS * AKIN_STASH_BYTES;
        bool is_due = false;
#pragma unroll
        for (uint32_t warp = 0; warp < WARPGROUP_WARPS; warp++)
            is_due |= reinterpret_cast<const StashMemory *>(first + size_t{warp} * AKIN_STASH_BYTES)
                          ->is_due();
        if (uniform(is_due))
            stash.empty(stash.memory.count);
    }

    __device__ __forceinline__ void run() {
        Bounder bounder(args, first_of_warp);
        float longest_row = prepare_margins();
        if (shape.resident)
            rings.queries.await();
        if (shape.turns && panel == 1)
            turn_pass(panel);
        int products[128] = {};
        bool next_has_margins = await_terms(longest_row);
        for (uint32_t nth = blockIdx.y; nth < args.scan.count; nth += gridDim.y) {
            bool has_margins = next_has_margins;
            const Ring terms = rings.terms;
            bounder.begin_tile(nth);
            multiply_tile(products, has_margins, [&] {
                empty_stashes_if_due();
                rings.terms.advance();
                if (nth + gridDim.y < args.scan.count)
                    next_has_margins = await_terms(longest_row);
            });
            if (first_of_warp < args.queries) {
                uint32_t reaching = has_margins ? Bounder::compare(products)
                                                : bounder.bound(products, terms.data());
                if (args.estimates)
                    bounder.sample(products, nth);
                else
                    bounder.list(products, reaching, has_margins, stash);
            }
            release_terms(terms);
        }
        if (shape.turns && panel == 0)
            turn_take(panel);
        stash.empty(stash.memory.count);
    }
};

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_HOPPER_THREADS, 1)
    screen_hopper(const __grid_constant__ akin_search_args args, const akin_hopper_shape shape) {
    alignas(AKIN_HOPPER_ALIGNMENT) extern __shared__ char memory[];
    Rings rings(uniform(shared_address(memory)), shape, generation_of(args).width / AKIN_CODE_STEP);
    if (threadIdx.x == 0) {
        rings.queries.set_up(1);
        rings.codes.set_up(shape.panels * WARPGROUP_WARPS * cluster_size());
        rings.terms.set_up(shape.panels * WARPGROUP_WARPS, TERM_WARPS);
        barriers_publish();
    }
    cluster_sync();
    await_earlier_kernels();

    uint32_t warpgroup = uniform(threadIdx.x / WARPGROUP);
    if (warpgroup == CODE_PRODUCER / WARPGROUP) {
        give_up_registers<40>();
        if (threadIdx.x == CODE_PRODUCER && args.scan.stride == 1)
            produce_codes<false>(args, rings.codes);
        if (threadIdx.x < TERM_PRODUCER && args.scan.stride > 1)
            produce_codes<true>(args, rings.codes);
        if (threadIdx.x == QUERY_PRODUCER)
            produce_queries(args, shape, rings);
        if (threadIdx.x - TERM_PRODUCER < TERM_THREADS)
            produce_terms(args, rings.terms);
    } else {
        take_registers<232>();
        if (warpgroup < shape.panels)
            Consumer{args, shape, rings, warpgroup, *reinterpret_cast<Fixed *>(memory)}.run();
    }
    /* No block may leave while another can still arrive at its barriers. */
    cluster_sync();
}
