/* Takes needless copies out of a mask. */
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { TASK_ITEMS = 16 * AKIN_GROUP_ROWS }; /* No two tasks share a word of the mask. */

static size_t thinning_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(akin_thinning_items(&args->thinning), TASK_ITEMS);
}

static void compare_row(const akin_thinning_args *args, uint32_t row) {
    uint32_t original = akin_likely_original(args, row);
    akin_record_comparison(args, row,
                           original != row && akin_rows_agree(args, row, original, 0, 1));
}

static void drop_copy(const akin_thinning_args *args, uint32_t row) {
    if (akin_is_needless_copy(args, row))
        args->mask[row / AKIN_GROUP_ROWS] &= ~((uint64_t)1 << row % AKIN_GROUP_ROWS);
}

static void thin_mask(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    static void (*const steps[AKIN_THINNING_STEPS])(const akin_thinning_args *, uint32_t) = {
        akin_clear_cell, akin_elect_row, compare_row, akin_close_bucket, drop_copy};
    (void)isa;
    const akin_thinning_args *args = &any->thinning;
    size_t end = akin_min((task + 1) * TASK_ITEMS, akin_thinning_items(args));
    for (size_t item = task * TASK_ITEMS; item < end; item++)
        steps[args->step](args, (uint32_t)item);
}

const akin_stage akin_cpu_thin_mask = {thinning_tasks, thin_mask};
