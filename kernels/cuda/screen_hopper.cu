/* The screen for Hopper (sm_90a). Limited by memory up to about 128 queries, then by the tensor
 * cores, or on narrow rows by the making of keys.
 *
 * Mapping:    block (x, y) takes `panels` panels of 64 queries, and every gridDim.y-th tile. One
 *             thread streams the tiles' codes through a ring in shared memory, a step of 64 columns
 *             to a stage, and another streams their terms. A warpgroup for each panel multiplies,
 *             then reduces the 64 x 256 products in its registers to keys. The score matrix is
 *             never stored.
 * Clusters:   blocks that neighbour in x want the same tiles, so each fetches a share of a stage
 *             for all. A stage is free again when every warp of the cluster has released it.
 * Invariants: gridDim.x is a multiple of the cluster's size; the launcher sizes shared memory. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/hopper.cuh"

namespace {

constexpr uint32_t WARPGROUP = 128, WARPGROUP_WARPS = WARPGROUP / AKIN_WARP;
constexpr uint32_t CODE_PRODUCER = 2 * WARPGROUP, TERM_PRODUCER = CODE_PRODUCER + AKIN_WARP;
static_assert(CODE_PRODUCER + WARPGROUP == AKIN_HOPPER_THREADS, "two consumers and the producers");

/* A thread's place in a ring of stages, each of which has a barrier for full and one for empty. */
struct Ring {
    static constexpr uint32_t BARRIER = sizeof(uint64_t), BARRIERS = 2 * BARRIER;

    uint32_t barriers, stages; /* Addresses. */
    uint32_t stage_bytes, length;
    uint32_t stage = 0, parity = 0;

    __device__ uint32_t data() const {
        return stages + stage * stage_bytes;
    }
    __device__ uint32_t full() const {
        return barriers + stage * BARRIERS;
    }
    __device__ uint32_t empty() const {
        return full() + BARRIER;
    }
    __device__ void set_up(uint32_t readers) const {
        for (uint32_t at = barriers; at < barriers + length * BARRIERS; at += BARRIERS) {
            barrier_init(at, 1);
            barrier_init(at + BARRIER, readers);
        }
    }
    __device__ void begin_filling() const {
        barrier_wait(empty(), parity ^ 1);
        barrier_expect(full(), stage_bytes);
    }
    __device__ void await() const {
        barrier_wait(full(), parity);
    }
    __device__ void advance() {
        if (++stage == length) {
            stage = 0;
            parity ^= 1;
        }
    }
};

/* Shared memory holds the barriers, and then these in order. Resident queries are a ring of one. A
 * stage of codes has a step of a tile, followed by that step of each panel if the queries stream.
 */
struct Rings {
    Ring queries, codes, terms;

    __device__ Rings(uint32_t memory, akin_hopper_shape shape, uint32_t steps) {
        uint32_t step_bytes = shape.panels * AKIN_PANEL_STEP_BYTES;
        queries = {memory, memory + AKIN_HOPPER_BARRIER_BYTES,
                   shape.resident ? steps * step_bytes : 0, 1};
        codes =
            after(queries, AKIN_TILE_STEP_BYTES + (shape.resident ? 0 : step_bytes), shape.stages);
        terms = after(codes, AKIN_TILE_TERMS_BYTES, shape.term_sets);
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

__device__ __forceinline__ void produce_codes(const akin_search_args &args, akin_hopper_shape shape,
                                              Rings rings) {
    const akin_side &side = args.sides[args.side];
    uint32_t steps = args.layout.code_pitch / AKIN_CODE_STEP;
    uint32_t panel_bytes = steps * AKIN_PANEL_STEP_BYTES;
    const int8_t *queries = panel_codes(args, blockIdx.x * shape.panels);
    if (shape.resident) {
        rings.queries.begin_filling();
        bulk_copy(rings.queries.data(), queries, rings.queries.stage_bytes, rings.queries.full());
    }

    Ring ring = rings.codes;
    uint32_t blocks = cluster_size(), share = AKIN_TILE_STEP_BYTES / blocks;
    uint32_t mine = blockIdx.x % blocks * share;
    for (uint32_t tile = side.first_tile + blockIdx.y; tile < side.end_tile; tile += gridDim.y) {
        const int8_t *rows = akin_codes_at(&args.layout, locate_tile(args, tile)) + mine;
        for (uint32_t step = 0; step < steps; step++, rows += AKIN_TILE_STEP_BYTES) {
            ring.begin_filling();
            if (blocks == 1)
                bulk_copy(ring.data(), rows, share, ring.full());
            else
                bulk_broadcast(ring.data() + mine, rows, share, ring.full(), (1u << blocks) - 1);
            for (uint32_t panel = 0; !shape.resident && panel < shape.panels; panel++)
                bulk_copy(ring.data() + AKIN_TILE_STEP_BYTES + panel * AKIN_PANEL_STEP_BYTES,
                          queries + (panel * panel_bytes + step * AKIN_PANEL_STEP_BYTES),
                          AKIN_PANEL_STEP_BYTES, ring.full());
            ring.advance();
        }
    }
}

__device__ __forceinline__ void produce_terms(const akin_search_args &args, Ring ring) {
    const akin_side &side = args.sides[args.side];
    for (uint32_t tile = side.first_tile + blockIdx.y; tile < side.end_tile; tile += gridDim.y) {
        const TermsPair *terms = terms_of_tile(args, tile);
        bulk_prefetch(terms, ring.stage_bytes);
        ring.begin_filling();
        bulk_copy(ring.data(), terms, ring.stage_bytes, ring.full());
        ring.advance();
    }
}

__device__ __forceinline__ void release(uint32_t empty) {
    if (Warp::lane() < cluster_size())
        barrier_arrive_in(empty, Warp::lane());
}

/* Multiplies a panel by the next tile. Each step is issued before the last has finished. */
__device__ __forceinline__ void multiply_tile(int (&products)[128], Rings &rings,
                                              akin_hopper_shape shape, uint32_t panel,
                                              uint32_t steps) {
    constexpr uint32_t HALF_STEP = AKIN_CODE_STEP / 2 / OPERAND_UNIT;
    constexpr uint32_t PANEL_STEP = AKIN_PANEL_STEP_BYTES / OPERAND_UNIT;
    Ring &ring = rings.codes;
    uint32_t first_stage = operand_at(ring.stages), previous = 0;
    uint32_t first_step = operand_at(rings.queries.stages) + panel * steps * PANEL_STEP;
    uint32_t beside_rows = AKIN_TILE_STEP_BYTES / OPERAND_UNIT + panel * PANEL_STEP;
    for (uint32_t step = 0; step < steps; step++) {
        uint32_t rows = first_stage + ring.stage * (ring.stage_bytes / OPERAND_UNIT);
        uint32_t queries = shape.resident ? first_step + step * PANEL_STEP : rows + beside_rows;
        ring.await();
        products_begin();
        multiply_64x256x32(products, queries, rows, step);
        multiply_64x256x32(products, queries + HALF_STEP, rows + HALF_STEP, 1);
        products_commit();
        products_wait<1>();
        if (step)
            release(previous);
        previous = ring.empty();
        ring.advance();
    }
    products_wait<0>();
    products_claim(products);
    release(previous);
}

/* Comparisons are the scarce instruction here, so a group's 64 keys are taken as a square, of which
 * only the maxima along each axis are marked and ranked. The best key leads on both axes, which
 * spells its position; the second best differs from it on at least one, and is second there. */
struct Square {
    static constexpr uint32_t SIDE = 8;
    float across[SIDE], down[SIDE];

    __device__ __forceinline__ void add(uint32_t position, float key) {
        uint32_t y = position / SIDE, x = position % SIDE;
        across[y] = x ? fmaxf(across[y], key) : key;
        down[x] = y ? fmaxf(down[x], key) : key;
    }

    template <bool THREE> __device__ __forceinline__ TopKeys top() const {
        TopKeys y = highest<THREE>(across, 0, SIDE), x = highest<THREE>(down, 0, 1);
        float second = fmaxf(y.second, x.second);
        return {akin_bits_float(akin_float_bits(y.best) | akin_float_bits(x.best)),
                THREE
                    ? akin_key_at(second, akin_key_position(y.second) | akin_key_position(x.second))
                    : second,
                fmaxf(y.third, x.third)};
    }
};

/* Left to itself, the compiler takes four loads for this. */
__device__ __forceinline__ TermsPair load_terms(uint32_t address) {
    TermsPair both;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(both.rows[0].reach_scale), "=f"(both.rows[0].bias),
                   "=r"(both.rows[1].reach_scale), "=f"(both.rows[1].bias)
                 : "r"(address));
    return both;
}

/* A thread holds one group's products with two queries, 8 apart. */
template <bool MASKED>
__device__ __forceinline__ void fold_group(Square (&squares)[2], const int (&products)[128],
                                           const akin_query_terms (&queries)[2], uint32_t terms,
                                           const uint64_t (&live)[2]) {
#pragma unroll
    for (uint32_t pair = 0; pair < AKIN_GROUP_ROWS / 2; pair++) {
        TermsPair both = load_terms(terms + pair * AKIN_TILE_GROUPS * sizeof both);
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t half = i / 2, position = 2 * pair + i % 2;
            squares[half].add(position, key_of<MASKED>(products[4 * pair + i], queries[half],
                                                       both.rows[i % 2], position, live[half]));
        }
    }
}

__device__ __forceinline__ void consume(const akin_search_args &args, akin_hopper_shape shape,
                                        Rings rings, uint32_t panel) {
    const akin_side &side = args.sides[args.side];
    uint32_t warp_first =
        blockIdx.x * shape.panels * AKIN_PANEL_QUERIES + uniform(threadIdx.x / AKIN_WARP) * 16;
    uint32_t query = warp_first + Warp::lane() / 4, quarter = Warp::lane() % 4;
    const akin_query_terms queries[2] = {terms_of_query(args, query),
                                         terms_of_query(args, query + 8)};
    const uint64_t *masks[2] = {mask_of_query(args, query), mask_of_query(args, query + 8)};
    if (shape.resident)
        rings.queries.await();
    if (shape.turns && panel == 1)
        turn_pass(panel);

    int products[128] = {};
    for (uint32_t tile = side.first_tile + blockIdx.y; tile < side.end_tile; tile += gridDim.y) {
        uint32_t group = tile * AKIN_TILE_GROUPS + quarter;
        const uint64_t live[2] = {masks[0][group], masks[1][group]};
        multiply_tile(products, rings, shape, panel, args.layout.code_pitch / AKIN_CODE_STEP);
        rings.terms.await();
        uint32_t terms = rings.terms.data() + quarter * sizeof(TermsPair);
        if (shape.turns)
            turn_take(panel);
        if (warp_first < args.queries) {
            Square squares[2] = {};
            if (__all_sync(WHOLE_WARP, (live[0] & live[1]) == UINT64_MAX))
                fold_group<false>(squares, products, queries, terms, live);
            else
                fold_group<true>(squares, products, queries, terms, live);
#pragma unroll
            for (uint32_t half = 0; half < 2; half++)
                put_keys(args, query + 8 * half, group,
                         args.thirds ? squares[half].top<true>() : squares[half].top<false>());
        }
        if (shape.turns)
            turn_pass(panel);
        __syncwarp();
        if (Warp::lane() == 0)
            barrier_arrive(rings.terms.empty());
        rings.terms.advance();
    }
    if (shape.turns && panel == 0)
        turn_take(panel);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_HOPPER_THREADS, 1)
    screen_hopper(const __grid_constant__ akin_search_args args, const akin_hopper_shape shape) {
    alignas(AKIN_HOPPER_ALIGNMENT) extern __shared__ char memory[];
    Rings rings(uniform(shared_address(memory)), shape, args.layout.code_pitch / AKIN_CODE_STEP);
    if (threadIdx.x == 0) {
        rings.queries.set_up(1);
        rings.codes.set_up(shape.panels * WARPGROUP_WARPS * cluster_size());
        rings.terms.set_up(shape.panels * WARPGROUP_WARPS);
        barriers_publish();
    }
    cluster_sync();
    await_earlier_kernels();

    uint32_t warpgroup = uniform(threadIdx.x / WARPGROUP);
    if (warpgroup == CODE_PRODUCER / WARPGROUP) {
        give_up_registers<40>();
        if (threadIdx.x == CODE_PRODUCER)
            produce_codes(args, shape, rings);
        if (threadIdx.x == TERM_PRODUCER)
            produce_terms(args, rings.terms);
    } else {
        take_registers<232>();
        if (warpgroup < shape.panels)
            consume(args, shape, rings, warpgroup);
    }
    /* No block may leave while another can still arrive at its barriers. */
    cluster_sync();
}
