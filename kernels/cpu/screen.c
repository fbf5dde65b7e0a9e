/* The screen. A task is a tile; each of its groups stays in cache while all queries pass by. */
#include "kernels/cpu/stages.h"

#include "protocol/common.h"

static size_t tiles_of_side(const akin_kernel_args *args) {
    const akin_side *side = &args->search.sides[args->search.side];
    return side->end_tile - side->first_tile;
}

static void screen_tile(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_layout *layout = &args->layout;
    const akin_side *side = &args->sides[args->side];
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    size_t first = (side->first_tile + task) * AKIN_TILE_GROUPS;
    for (size_t index = first; index < first + AKIN_TILE_GROUPS; index++) {
        akin_place place = akin_locate(layout, args->segments, (uint32_t)index * AKIN_GROUP_ROWS);
        akin_group group = {akin_codes_at(layout, place), akin_terms_at(layout, place), 0,
                            akin_ceil_div(layout->dim, AKIN_QUAD)};
        for (size_t query = 0; query < args->queries; query++) {
            group.live = akin_mask_of(args, (uint32_t)query)[index];
            args->keys[query * groups + index] =
                group.live ? isa->screen(&group, side->codes + query * layout->code_pitch,
                                         &side->terms[query])
                           : (akin_group_keys){AKIN_NO_KEY, AKIN_NO_KEY};
        }
    }
}

const akin_stage akin_cpu_screen = {tiles_of_side, screen_tile};
