/* The screen for queries that codes cannot prune. It beats re-scoring by fetching and widening each
 * row once for all the queries. */
#include "kernels/cpu/stages.h"

static size_t task_per_group(const akin_kernel_args *args) {
    return (size_t)(args->search.tiles - args->search.sides[0].first_tile) * AKIN_TILE_GROUPS;
}

static void screen_group(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_layout *layout = &args->layout;
    uint32_t group = args->sides[0].first_tile * AKIN_TILE_GROUPS + (uint32_t)task;
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    uint64_t wanted = 0;
    for (uint32_t query = 0; query < args->queries; query++) {
        args->bests[query * groups + group] = 0;
        wanted |= akin_mask_of(args, query)[group];
    }
    for (; wanted; wanted &= wanted - 1) {
        uint32_t slot = group * AKIN_GROUP_ROWS + akin_lowest_bit(wanted);
        double row[AKIN_MAX_DIM];
        akin_widen_row(isa, layout, akin_locate(layout, args->segments, slot), row);
        for (uint32_t query = 0; query < args->queries; query++) {
            if (!akin_mask_shows(akin_mask_of(args, query), slot))
                continue;
            double sum = akin_ordered_sum(isa, layout->metric == AKIN_L2,
                                          args->exact + (size_t)query * layout->code_pitch, row,
                                          layout->code_pitch);
            akin_hit hit = akin_wanted_hit(args, query, slot, sum);
            akin_hit *best = &args->bests[query * groups + group];
            *best = hit > *best ? hit : *best;
        }
    }
}

const akin_stage akin_cpu_screen_exactly = {"screen_exactly", task_per_group, screen_group};
