/* The screen for Hopper (sm_90a). Limited by memory up to about 128 queries, then by the tensor
 * cores.
 *
 * Mapping:    block (x, y) takes `panels` panels of 64 queries, and every gridDim.y-th tile. One
 *             thread streams the tiles through a ring in shared memory, a step of 64 columns to a
 *             stage. A warpgroup for each panel multiplies, then reduces the 64 x 256 products in
 *             its registers to keys. The score matrix is never stored.
 * Clusters:   blocks that neighbour in x want the same tiles, so each fetches a share of a stage
 *             for all. A stage is free again when every warp of the cluster has released it.
 * Invariants: gridDim.x is a multiple of the cluster's size; the launcher sizes shared memory. */
#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/hopper.cuh"

namespace {

constexpr uint32_t WARPGROUP = 128;
constexpr uint32_t PRODUCER = 2 * WARPGROUP;
static_assert(PRODUCER + WARPGROUP == AKIN_HOPPER_THREADS, "two consumers and a producer");

struct Barriers {
    uint64_t full[AKIN_HOPPER_MAX_STAGES];
    uint64_t empty[AKIN_HOPPER_MAX_STAGES];
    uint64_t queries;
};

/* Dynamic shared memory holds resident queries, if any, and then the stages. A stage holds a step
 * of a tile, followed by that step of each panel if the queries stream. */
struct Ring {
    uint32_t barriers, queries, stages; /* Addresses. */
    uint32_t stage_bytes, length;
    uint32_t stage, parity;

    __device__ uint32_t data() const {
        return stages + stage * stage_bytes;
    }
    __device__ uint32_t full() const {
        return barriers + offsetof(Barriers, full) + stage * sizeof(uint64_t);
    }
    __device__ uint32_t empty() const {
        return barriers + offsetof(Barriers, empty) + stage * sizeof(uint64_t);
    }
    __device__ uint32_t queries_loaded() const {
        return barriers + offsetof(Barriers, queries);
    }
    __device__ void advance() {
        if (++stage == length) {
            stage = 0;
            parity ^= 1;
        }
    }
};

/* Tells the compiler that a value is the same across the warp, so that what follows from it can
 * stay in the uniform registers from which products are issued. */
__device__ inline uint32_t uniform(uint32_t value) {
    return __shfl_sync(WHOLE_WARP, value, 0);
}

__device__ __forceinline__ void produce(const akin_search_args &args, akin_hopper_shape shape,
                                        Ring ring) {
    const akin_side &side = args.sides[args.side];
    uint32_t steps = args.layout.code_pitch / AKIN_CODE_STEP;
    uint32_t panel_bytes = steps * AKIN_PANEL_STEP_BYTES;
    const int8_t *queries = panel_codes(args, blockIdx.x * shape.panels);
    if (shape.resident) {
        barrier_expect(ring.queries_loaded(), shape.panels * panel_bytes);
        bulk_copy(ring.queries, queries, shape.panels * panel_bytes, ring.queries_loaded());
    }

    uint32_t blocks = cluster_size(), share = AKIN_TILE_STEP_BYTES / blocks;
    uint32_t mine = blockIdx.x % blocks * share;
    for (uint32_t tile = side.first_tile + blockIdx.y; tile < side.end_tile; tile += gridDim.y) {
        const int8_t *rows = akin_codes_at(&args.layout, locate_tile(args, tile)) + mine;
        for (uint32_t step = 0; step < steps; step++, rows += AKIN_TILE_STEP_BYTES) {
            barrier_wait(ring.empty(), ring.parity ^ 1);
            barrier_expect(ring.full(), ring.stage_bytes);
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

__device__ __forceinline__ void release(uint32_t empty) {
    if (Warp::lane() < cluster_size())
        barrier_arrive_in(empty, Warp::lane());
}

/* Multiplies a panel by the next tile. Each step is issued before the last has finished. */
__device__ __forceinline__ void multiply_tile(int (&products)[128], Ring &ring, bool resident,
                                              uint32_t panel, uint32_t steps) {
    constexpr uint32_t HALF_STEP = AKIN_CODE_STEP / 2 / OPERAND_UNIT;
    constexpr uint32_t PANEL_STEP = AKIN_PANEL_STEP_BYTES / OPERAND_UNIT;
    uint32_t first_stage = operand_at(ring.stages), previous = 0;
    uint32_t first_step = operand_at(ring.queries) + panel * steps * PANEL_STEP;
    uint32_t beside_rows = AKIN_TILE_STEP_BYTES / OPERAND_UNIT + panel * PANEL_STEP;
    for (uint32_t step = 0; step < steps; step++) {
        uint32_t rows = first_stage + ring.stage * (ring.stage_bytes / OPERAND_UNIT);
        uint32_t queries = resident ? first_step + step * PANEL_STEP : rows + beside_rows;
        barrier_wait(ring.full(), ring.parity);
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

/* A thread holds one group's products with two queries, 8 apart. Comparisons are the scarce
 * instruction here, so the 64 keys are taken as a square, of which only the maxima along each axis
 * are marked and ranked. The best key leads on both axes, which spells its position; the second
 * best differs from it on at least one, and is second there. */
template <bool MASKED>
__device__ __forceinline__ void fold_group(akin_group_keys (&keys)[2], const int (&products)[128],
                                           const akin_query_terms (&queries)[2],
                                           const TermsPair *terms, const uint64_t (&live)[2]) {
    constexpr uint32_t SIDE = 8;
    float across[2][SIDE] = {}, down[2][SIDE] = {};
#pragma unroll
    for (uint32_t position = 0; position < AKIN_GROUP_ROWS; position++) {
        uint32_t pair = position / 2, y = position / SIDE, x = position % SIDE;
        akin_row_terms row = terms[size_t{pair} * AKIN_TILE_GROUPS].rows[position % 2];
#pragma unroll
        for (uint32_t half = 0; half < 2; half++) {
            int product = products[4 * pair + 2 * half + position % 2];
            float key = key_of<MASKED>(product, queries[half], row, position, live[half]);
            across[half][y] = x ? fmaxf(across[half][y], key) : key;
            down[half][x] = y ? fmaxf(down[half][x], key) : key;
        }
    }
#pragma unroll
    for (uint32_t half = 0; half < 2; half++) {
        akin_group_keys y = highest_two(across[half], 0, SIDE), x = highest_two(down[half], 0, 1);
        keys[half] = {akin_bits_float(akin_float_bits(y.best) | akin_float_bits(x.best)),
                      fmaxf(y.second, x.second)};
    }
}

__device__ __forceinline__ void consume(const akin_search_args &args, akin_hopper_shape shape,
                                        Ring ring, uint32_t panel) {
    const akin_side &side = args.sides[args.side];
    uint32_t warp_first =
        blockIdx.x * shape.panels * AKIN_PANEL_QUERIES + uniform(threadIdx.x / AKIN_WARP) * 16;
    uint32_t query = warp_first + Warp::lane() / 4, quarter = Warp::lane() % 4;
    const akin_query_terms queries[2] = {terms_of_query(args, query),
                                         terms_of_query(args, query + 8)};
    const uint64_t *masks[2] = {mask_of_query(args, query), mask_of_query(args, query + 8)};
    if (shape.resident)
        barrier_wait(ring.queries_loaded(), 0);

    /* A tile's terms arrive while it is multiplied. There are two sets for each warpgroup, because
     * its warps may be a tile apart. */
    __shared__ TermsPair staged[2][2][WARPGROUP];
    static_assert(sizeof staged + sizeof(Barriers) <= AKIN_HOPPER_STATIC_BYTES, "as launched");
    int products[128] = {};
    for (uint32_t tile = side.first_tile + blockIdx.y, set = 0; tile < side.end_tile;
         tile += gridDim.y, set ^= 1) {
        uint32_t group = tile * AKIN_TILE_GROUPS + quarter, thread = threadIdx.x % WARPGROUP;
        const uint64_t live[2] = {masks[0][group], masks[1][group]};
        TermsPair *terms = staged[panel][set];
        copy_chunk(&terms[thread], terms_of_tile(args, tile) + thread);
        copies_commit();

        multiply_tile(products, ring, shape.resident, panel,
                      args.layout.code_pitch / AKIN_CODE_STEP);
        copies_wait<0>();
        warpgroup_sync(panel);
        if (warp_first >= args.queries)
            continue;
        akin_group_keys keys[2];
        if (__all_sync(WHOLE_WARP, (live[0] & live[1]) == UINT64_MAX))
            fold_group<false>(keys, products, queries, terms + quarter, live);
        else
            fold_group<true>(keys, products, queries, terms + quarter, live);
        put_keys(args, query, group, keys[0]);
        put_keys(args, query + 8, group, keys[1]);
    }
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_HOPPER_THREADS, 1)
    screen_hopper(const __grid_constant__ akin_search_args args, const akin_hopper_shape shape) {
    extern __shared__ char memory[];
    __shared__ Barriers barriers;
    uint32_t start = ((shared_address(memory) - 1) | (AKIN_HOPPER_ALIGNMENT - 1)) + 1;
    uint32_t query_bytes = shape.panels * AKIN_PANEL_QUERIES * args.layout.code_pitch;
    start = uniform(start);
    Ring ring = {uniform(shared_address(&barriers)),
                 start,
                 start + (shape.resident ? query_bytes : 0),
                 AKIN_TILE_STEP_BYTES + (shape.resident ? 0 : shape.panels * AKIN_PANEL_STEP_BYTES),
                 shape.stages,
                 0,
                 0};

    if (threadIdx.x == 0) {
        uint32_t consumer_warps = shape.panels * WARPGROUP / AKIN_WARP * cluster_size();
        for (uint32_t stage = 0; stage < shape.stages; stage++) {
            barrier_init(shared_address(&barriers.full[stage]), 1);
            barrier_init(shared_address(&barriers.empty[stage]), consumer_warps);
        }
        barrier_init(shared_address(&barriers.queries), 1);
        barriers_publish();
    }
    cluster_sync();

    uint32_t warpgroup = uniform(threadIdx.x / WARPGROUP);
    if (warpgroup == PRODUCER / WARPGROUP) {
        give_up_registers<40>();
        if (threadIdx.x == PRODUCER)
            produce(args, shape, ring);
    } else {
        take_registers<232>();
        if (warpgroup < shape.panels)
            consume(args, shape, ring, warpgroup);
    }
    /* No block may leave while another can still arrive at its barriers. */
    cluster_sync();
}
