/* The screen for Hopper (sm_90a). Limited by memory up to about 128 queries, then by the tensor
 * cores, or on narrow rows by the making of upper bounds.
 *
 * Mapping:    block (x, y) takes `panels` panels of 64 queries, and every gridDim.y-th tile. One
 *             thread streams the tiles' codes through a ring in shared memory, a step of 64 columns
 *             to a stage, and another streams their terms. A warpgroup for each panel multiplies,
 *             then reduces the 64 x 256 products in its registers to upper bounds. The score matrix
 *             is never stored.
 * Clusters:   blocks that neighbour in x want the same tiles, so each fetches a share of a stage
 *             for all. A stage is free again when every warp of the cluster has released it.
 * Invariants: gridDim.x is a multiple of the cluster's size; the launcher sizes shared memory.
 *
 * On an H200 with 1024 queries, it multiplies at the card's measured int8 rate, and the card is at
 * its power limit. Staggering the warpgroups gains 2 to 4%. Prefetching tiles to L2, and clusters
 * of four blocks, were slower. At 128 columns an upper bound takes about 9 instructions for each
 * product, and multiplying one half of a tile while reducing the other gained nothing. */
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/folding.cuh"
#include "kernels/cuda/ring.cuh"

namespace {

constexpr uint32_t WARPGROUP = 128, WARPGROUP_WARPS = WARPGROUP / AKIN_WARP;
constexpr uint32_t CODE_PRODUCER = 2 * WARPGROUP, TERM_PRODUCER = CODE_PRODUCER + AKIN_WARP;
static_assert(CODE_PRODUCER + WARPGROUP == AKIN_HOPPER_THREADS, "two consumers and the producers");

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
    const akin_generation &generation = args.generations[args.generation];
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
    for (uint32_t tile = generation.first_tile + blockIdx.y; tile < generation.end_tile;
         tile += gridDim.y) {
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
    const akin_generation &generation = args.generations[args.generation];
    for (uint32_t tile = generation.first_tile + blockIdx.y; tile < generation.end_tile;
         tile += gridDim.y) {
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

/* A warpgroup, which has one panel of queries. */
struct Consumer {
    static constexpr uint32_t HALF_STEP = AKIN_CODE_STEP / 2 / OPERAND_UNIT;
    static constexpr uint32_t PANEL_STEP = AKIN_PANEL_STEP_BYTES / OPERAND_UNIT;
    static constexpr uint32_t TILE_STEP = AKIN_TILE_STEP_BYTES / OPERAND_UNIT;

    const akin_search_args &args;
    akin_hopper_shape shape;
    Rings rings;
    uint32_t panel;
    uint32_t steps = args.layout.code_pitch / AKIN_CODE_STEP;
    uint32_t first_tile = args.generations[args.generation].first_tile + blockIdx.y;
    uint32_t end_tile = args.generations[args.generation].end_tile;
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

    __device__ __forceinline__ void release_terms() {
        __syncwarp();
        if (Warp::lane() == 0)
            barrier_arrive(rings.terms.empty());
        rings.terms.advance();
    }

    /* Each step is issued before the last has finished. */
    __device__ __forceinline__ void multiply_tile(int (&products)[128]) {
        Ring &ring = rings.codes;
        uint32_t previous = 0;
        for (uint32_t step = 0; step < steps; step++) {
            uint32_t rows = rows_in(ring), queries = queries_for(rows, step);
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

    __device__ __forceinline__ void run() {
        if (shape.resident)
            rings.queries.await();
        Folder folder(args, first_of_warp);
        if (shape.turns && panel == 1)
            turn_pass(panel);
        int products[128] = {};
        for (uint32_t tile = first_tile; tile < end_tile; tile += gridDim.y) {
            folder.load_masks(tile);
            multiply_tile(products);
            rings.terms.await();
            if (shape.turns)
                turn_take(panel);
            if (first_of_warp < args.queries)
                folder.fold(products, rings.terms.data(), tile);
            if (shape.turns)
                turn_pass(panel);
            release_terms();
        }
        if (shape.turns && panel == 0)
            turn_take(panel);
    }
};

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
            Consumer{args, shape, rings, warpgroup}.run();
    }
    /* No block may leave while another can still arrive at its barriers. */
    cluster_sync();
}
