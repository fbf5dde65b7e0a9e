/* Pairs of stored rows. Scoring is limited by memory, and resolving ids by the latency of L2. */
#include "kernels/cuda/score.cuh"

namespace {

template <bool L2>
__device__ __forceinline__ double pair_sum(const akin_layout &layout, const void *a,
                                           const void *b) {
    return with_type(layout.type, [&](auto stored) {
        using Row = decltype(stored);
        constexpr int AT_ONCE = Row::bytes == 4 ? 1 : 2; /* More would cost a block of occupancy. */
        return ordered_sum<AT_ONCE>(layout.row_pitch, [=](uint32_t column,
                                                          double(&lanes)[AKIN_ROW_STEP]) {
            Row x = Row::at(a, column), y = Row::at(b, column);
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
                /* Widening is the scarce instruction, and this product is exact in float32. */
                if constexpr (Row::type == AKIN_F16 && !L2)
                    lanes[i] += akin_f16_value(x.step.values[i]) * akin_f16_value(y.step.values[i]);
                else
                    lanes[i] = add_column<L2>(x[i], y[i], lanes[i]);
            }
        });
    });
}

} // namespace

/* A thread for each entry. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    clear_index(const __grid_constant__ akin_resolve_args args) {
    if (thread_in_grid() <= args.capacity)
        args.entries[thread_in_grid()] = AKIN_NO_SLOT;
}

/* A block for each tile. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    index_ids(const __grid_constant__ akin_resolve_args args) {
    static_assert(uint32_t{AKIN_BLOCK} == AKIN_TILE_ROWS, "a thread for each slot");
    uint32_t slot = thread_in_grid();
    if (!akin_mask_shows(args.mask, slot))
        return;
    uint32_t at = akin_first_entry(&args, akin_id_of_slot(&args, slot));
    while (atomicCAS(&args.entries[at], AKIN_NO_SLOT, slot) != AKIN_NO_SLOT)
        at = akin_next_entry(&args, at);
}

/* A thread for each id. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK)
    resolve_ids(const __grid_constant__ akin_resolve_args args) {
    uint32_t index = thread_in_grid();
    if (index >= args.count)
        return;
    uint32_t slot = akin_find_slot(&args, args.ids[index]);
    if (slot == AKIN_NO_SLOT)
        atomicMin(&args.entries[args.capacity], index);
    args.slots[index] = slot == AKIN_NO_SLOT ? 0 : slot;
}

/* An octet for each pair. All its threads write the same results. */
extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 4)
    score_pairs(const __grid_constant__ akin_pairs_args args) {
    const akin_fields &fields = args.fields;
    uint32_t pair = thread_in_grid() / OCTET;
    if (pair >= args.count)
        return;
    uint2 slots = reinterpret_cast<const uint2 *>(args.slots)[pair];
    akin_place a = akin_locate(fields.layouts, fields.segments, slots.x);
    akin_place b = akin_locate(fields.layouts, fields.segments, slots.y);
    double total = 0;
    for (uint32_t field = 0; field < fields.count; field++) {
        if (!akin_pair_needs(&args, field))
            continue;
        const akin_layout &layout = fields.layouts[field];
        const void *x = akin_row_at(&layout, a), *y = akin_row_at(&layout, b);
        double a_square = *akin_square_at(&layout, a), b_square = *akin_square_at(&layout, b);
        double sum = akin_metric_of_pair(&args, field) == AKIN_L2 ? pair_sum<true>(layout, x, y)
                                                                  : pair_sum<false>(layout, x, y);
        total = akin_add_to_pair(&args, pair, field, total, sum, a_square, b_square);
    }
    args.scores[pair] = akin_pair_score(&args, a, b, total);
}
