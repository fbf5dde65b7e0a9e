/* The screen for queries that codes cannot prune. It beats re-scoring by fetching and widening each
 * row once for all the queries. */
#include "kernels/common/float64.h"
#include "kernels/cpu/stages.h"

static size_t task_per_group(const akin_kernel_args *args) {
    return akin_end_group(&args->search) -
           args->search.generations[0].first_tile * AKIN_TILE_GROUPS;
}

static void screen_group(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_layout *layout = &args->layout;
    uint32_t group = args->generations[0].first_tile * AKIN_TILE_GROUPS + (uint32_t)task;
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    uint64_t wanted = 0;
    for (uint32_t query = 0; query < args->queries; query++) {
        args->bests[query * groups + group] = (akin_hit_bounds){0};
        wanted |= akin_mask_of(args, query)[group];
    }
    for (; wanted; wanted &= wanted - 1) {
        uint32_t slot = group * AKIN_GROUP_ROWS + akin_lowest_bit(wanted);
        double row[AKIN_MAX_DIM];
        akin_widen_row(isa, layout, akin_locate(layout, args->segments, slot), row);
        for (uint32_t query = 0; query < args->queries; query++) {
            if (!akin_mask_shows(akin_mask_of(args, query), slot))
                continue;
            double product =
                akin_ordered_sum(isa, false, args->exact + (size_t)query * layout->code_pitch, row,
                                 layout->code_pitch);
            akin_hit_bounds *best = &args->bests[query * groups + group];
            *best = akin_better_bounds(
                *best, akin_bounds_of_product(akin_query_to_bound(args, query),
                                              akin_row_to_bound(args, slot), product));
        }
    }
}

const akin_stage akin_cpu_screen_float64 = {task_per_group, screen_group};
