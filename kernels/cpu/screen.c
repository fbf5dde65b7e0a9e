/* The screen. A task is a tile; each of its groups stays in cache while all queries pass by. */
#include "kernels/cpu/stages.h"

#include "protocol/common.h"

static size_t tiles_of_side(const akin_kernel_args *args) {
    const akin_side *side = &args->search.sides[args->search.side];
    return side->end_tile - side->first_tile;
}

static akin_group group_at(const akin_layout *layout, char *const *segments, size_t index) {
    akin_place place = akin_locate(layout, segments, (uint32_t)index * AKIN_GROUP_ROWS);
    return (akin_group){akin_codes_at(layout, place), akin_terms_at(layout, place), 0,
                        akin_ceil_div(layout->dim, AKIN_QUAD)};
}

static akin_group_keys screen_fields(const akin_isa *isa, const akin_search_args *args,
                                     size_t index, size_t query, uint64_t live) {
    float keys[AKIN_GROUP_ROWS] = {0};
    for (const akin_search_field *field = args->fields; field < args->fields + args->field_count;
         field++) {
        const akin_side *side = &field->sides[args->side];
        akin_group group = group_at(&field->layout, args->segments, index);
        int32_t products[AKIN_GROUP_ROWS];
        isa->multiply_codes(&group, side->codes + query * field->layout.code_pitch, products);
        float offset = akin_round_up_f32(side->terms[query].offset);
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++) {
            float key = akin_row_key(products[row], &side->terms[query], group.terms[row]);
            if (!akin_terms_are_missing(group.terms[row]))
                keys[row] += akin_field_key(field->layout.metric == AKIN_L2, key, offset,
                                            field->weights[query]);
        }
    }
    for (size_t row = 0; row < AKIN_GROUP_ROWS; row++)
        keys[row] += AKIN_UNDERFLOW;
    return akin_highest_two(keys, live);
}

static void screen_tile(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_layout *layout = &args->layout;
    const akin_side *side = &args->sides[args->side];
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    size_t first = (side->first_tile + task) * AKIN_TILE_GROUPS;
    for (size_t index = first; index < first + AKIN_TILE_GROUPS; index++) {
        akin_group group = group_at(layout, args->segments, index);
        for (size_t query = 0; query < args->queries; query++) {
            group.live = akin_mask_of(args, (uint32_t)query)[index];
            args->keys[query * groups + index] =
                !group.live    ? (akin_group_keys){AKIN_NO_KEY, AKIN_NO_KEY}
                : args->fields ? screen_fields(isa, args, index, query, group.live)
                               : isa->screen(&group, side->codes + query * layout->code_pitch,
                                             &side->terms[query]);
        }
    }
}

const akin_stage akin_cpu_screen = {"screen", tiles_of_side, screen_tile};
const akin_stage akin_cpu_screen_fields = {"screen_fields", tiles_of_side, screen_tile};
