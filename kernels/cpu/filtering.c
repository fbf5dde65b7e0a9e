/* Makes the masks of a pass's deferred filters. */
#include "kernels/common/filtering.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { TASK_WORDS = 8 * AKIN_WORDS_AT_ONCE };

static size_t mask_tasks(const akin_kernel_args *args) {
    return args->search.filter_count *
           akin_ceil_div(akin_mask_half_words(&args->search), TASK_WORDS);
}

/* Neighbouring tasks have the same slots, so their keys are read from memory once. */
static void make_masks(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    size_t first = task / args->filter_count * TASK_WORDS;
    size_t end = akin_min(first + TASK_WORDS, akin_mask_half_words(args));
    for (size_t word = first; word < end; word += AKIN_WORDS_AT_ONCE)
        isa->make_mask_words(args, (uint32_t)(task % args->filter_count), (uint32_t)word);
}

const akin_stage akin_cpu_make_masks = {mask_tasks, make_masks};

static size_t task_per_filter(const akin_kernel_args *args) {
    return args->search.filter_count;
}

static void mark_slots(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_pass_filter *filter = &any->search.filters[task];
    for (size_t i = 0; i < filter->slot_count; i++)
        akin_mark_slot(&any->search, (uint32_t)task, filter->slots[i]);
}

const akin_stage akin_cpu_mark_slots = {task_per_filter, mark_slots};

static void list_slots(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_pass_filter *filter = akin_filter_of(&any->search, (uint32_t)task);
    for (size_t i = 0; i < filter->slot_count; i++)
        akin_list_slot(&any->search, (uint32_t)task, filter->slots[i]);
}

const akin_stage akin_cpu_list_slots = {akin_task_per_query, list_slots};
