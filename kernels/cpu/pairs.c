/* Pairs of stored rows, and the index that finds their slots. */
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { TASK_ENTRIES = 1 << 16, TASK_IDS = 1024, TASK_PAIRS = 64 };

static size_t clear_tasks(const akin_kernel_args *args) {
    return akin_ceil_div((size_t)args->resolve.capacity + 1, TASK_ENTRIES);
}

static void clear_index(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_resolve_args *args = &any->resolve;
    size_t end = akin_min((task + 1) * TASK_ENTRIES, (size_t)args->capacity + 1);
    for (size_t i = task * TASK_ENTRIES; i < end; i++)
        args->entries[i] = AKIN_NO_SLOT;
}

const akin_stage akin_cpu_clear_index = {clear_tasks, clear_index};

static size_t task_per_tile(const akin_kernel_args *args) {
    return args->resolve.tiles;
}

static bool replace(uint32_t *place, uint32_t old, uint32_t new) {
    return __atomic_compare_exchange_n(place, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static void index_ids(const akin_isa *isa, const akin_kernel_args *any, size_t tile) {
    (void)isa;
    const akin_resolve_args *args = &any->resolve;
    for (uint32_t slot = (uint32_t)tile * AKIN_TILE_ROWS; slot < (tile + 1) * AKIN_TILE_ROWS;
         slot++) {
        if (!akin_mask_shows(args->mask, slot))
            continue;
        uint32_t at = akin_first_entry(args, akin_id_of_slot(args, slot));
        while (!replace(&args->entries[at], AKIN_NO_SLOT, slot))
            at = akin_next_entry(args, at);
    }
}

const akin_stage akin_cpu_index_ids = {task_per_tile, index_ids};

static size_t resolve_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->resolve.count, TASK_IDS);
}

static void resolve_ids(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_resolve_args *args = &any->resolve;
    for (size_t i = task * TASK_IDS; i < akin_min((task + 1) * TASK_IDS, args->count); i++) {
        uint32_t slot = akin_find_slot(args, args->ids[i]);
        if (slot == AKIN_NO_SLOT)
            akin_atomic_lower(&args->entries[args->capacity], (uint32_t)i);
        args->slots[i] = slot == AKIN_NO_SLOT ? 0 : slot;
    }
}

const akin_stage akin_cpu_resolve_ids = {resolve_tasks, resolve_ids};

static void score_pair(const akin_isa *isa, const akin_pairs_args *args, size_t pair) {
    const akin_fields *fields = &args->fields;
    akin_place a = akin_locate(fields->layouts, fields->segments, args->slots[2 * pair]);
    akin_place b = akin_locate(fields->layouts, fields->segments, args->slots[2 * pair + 1]);
    double total = 0, first[AKIN_MAX_DIM];
    for (uint32_t field = 0; field < fields->count; field++) {
        if (!akin_pair_needs(args, field))
            continue;
        const akin_layout *layout = &fields->layouts[field];
        akin_widen_row(isa, layout, a, first);
        double sum =
            akin_row_sum(isa, layout, akin_metric_of_pair(args, field) == AKIN_L2, b, first);
        total = akin_add_to_pair(args, (uint32_t)pair, field, total, sum,
                                 *akin_square_at(layout, a), *akin_square_at(layout, b));
    }
    args->scores[pair] = akin_pair_score(args, a, b, total);
}

static size_t pair_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->pairs.count, TASK_PAIRS);
}

static void score_pairs(const akin_isa *isa, const akin_kernel_args *args, size_t task) {
    for (size_t i = task * TASK_PAIRS; i < akin_min((task + 1) * TASK_PAIRS, args->pairs.count);
         i++)
        score_pair(isa, &args->pairs, i);
}

const akin_stage akin_cpu_score_pairs = {pair_tasks, score_pairs};
