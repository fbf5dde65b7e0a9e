/* The stages that decide which rows are listed, other than the screens. */
#include "kernels/cpu/select.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { TASK_GROUPS = 1024 };

/* The query's list is still empty, so it holds the keys for now. It has room for over twice the
 * rank, and is cut back whenever it is full. */
static void guess_threshold(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_search_args *args = &any->search;
    uint32_t query = (uint32_t)task, held = 0;
    uint32_t keys = akin_guess_keys(args, query), rank = akin_guess_rank(args, query);
    if (keys < rank)
        return;
    uint64_t *list = akin_list_of(args, query);
    for (uint32_t i = 0; i < keys; i++) {
        if (held == args->list_capacity) {
            akin_keep_greatest(list, held, rank);
            held = rank;
        }
        list[held++] = akin_guess_key(args, query, i);
    }
    akin_take_guess(args, query, akin_keep_greatest(list, held, rank));
}

const akin_stage akin_cpu_guess_threshold = {akin_task_per_query, guess_threshold};

static size_t first_group(const akin_search_args *args) {
    return (size_t)args->generations[0].first_tile * AKIN_TILE_GROUPS;
}

static size_t runs_of_groups(const akin_search_args *args) {
    return akin_ceil_div(akin_end_group(args) - first_group(args), TASK_GROUPS);
}

static size_t list_tasks(const akin_kernel_args *args) {
    return args->search.queries * runs_of_groups(&args->search);
}

static void list_rows(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_search_args *args = &any->search;
    size_t first = first_group(args) + task / args->queries * TASK_GROUPS;
    size_t end = akin_min(first + TASK_GROUPS, akin_end_group(args));
    for (size_t group = first; group < end; group++)
        akin_list_unscreened(args, (uint32_t)(task % args->queries), (uint32_t)group);
}

const akin_stage akin_cpu_list_rows = {list_tasks, list_rows};
