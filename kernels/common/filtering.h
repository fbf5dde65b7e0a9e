/* How a pass applies its queries' deferred filters.
 *
 * make_masks gives each filter a mask, by running its program, and mark_slots then sets or clears
 * the slots that it lists. If every filter is a short list, there are no masks, and list_slots
 * takes the slots as they are. */
#pragma once

#include "kernels/common/filter.h"
#include "kernels/common/list.h"

/* A pass's filters are followed by all that they point to, so that one copy brings it. */
typedef struct akin_pass_filter {
    const uint64_t *within; /* Only rows of this mask can pass. */
    const akin_filter_step *steps;
    const akin_key_blocks *columns;
    const uint32_t *slots;
    uint32_t step_count, slot_count;
    bool is_list; /* If set, only `slots` may pass. Otherwise `slots` are excluded. */
} akin_pass_filter;

AKIN_INLINE uint32_t akin_mask_half_words(const akin_search_args *args) {
    return args->tiles * (AKIN_TILE_ROWS / 32);
}

AKIN_INLINE uint32_t *akin_mask_of_filter(const akin_search_args *args, uint32_t filter) {
    return (uint32_t *)args->masks + (size_t)filter * akin_mask_half_words(args);
}

/* All of AKIN_MAKE_MASKS, for AKIN_WORDS_AT_ONCE words of one filter's mask. */
AKIN_INLINE void akin_make_mask_words(const akin_search_args *args, uint32_t nth, uint32_t first) {
    const akin_pass_filter *filter = &args->filters[nth];
    uint32_t within[AKIN_WORDS_AT_ONCE] = {0}, passing[AKIN_WORDS_AT_ONCE] = {0}, any = 0;
    uint32_t left = akin_mask_half_words(args) - first;
    uint32_t count = left < AKIN_WORDS_AT_ONCE ? left : (uint32_t)AKIN_WORDS_AT_ONCE;
    for (uint32_t i = 0; !filter->is_list && i < count; i++)
        any |= within[i] = ((const uint32_t *)filter->within)[first + i];
    /* The columns of an older view may end before the pass does, but its mask is empty there. */
    if (any)
        akin_run_program(filter->steps, filter->step_count, filter->columns, first, passing);
    for (uint32_t i = 0; i < count; i++)
        akin_mask_of_filter(args, nth)[first + i] = within[i] & passing[i];
}

/* All of AKIN_MARK_SLOTS, for one slot of a filter. On the CPU, one task has the whole filter. */
AKIN_INLINE void akin_mark_slot(const akin_search_args *args, uint32_t nth, uint32_t slot) {
    const akin_pass_filter *filter = &args->filters[nth];
    uint32_t *word = akin_mask_of_filter(args, nth) + slot / 32, bit = 1u << slot % 32;
    if (filter->is_list && !akin_mask_shows(filter->within, slot))
        return;
#ifdef AKIN_ON_DEVICE
    filter->is_list ? atomicOr(word, bit) : atomicAnd(word, ~bit);
#else
    *word = filter->is_list ? *word | bit : *word & ~bit;
#endif
}

AKIN_INLINE const akin_pass_filter *akin_filter_of(const akin_search_args *args, uint32_t query) {
    return &args->filters[args->mask_of ? args->mask_of[query] : 0];
}

/* All of AKIN_LIST_SLOTS, for one slot of the query's filter. */
AKIN_INLINE void akin_list_slot(const akin_search_args *args, uint32_t query, uint32_t slot) {
    uint32_t tile = slot / AKIN_TILE_ROWS;
    if (tile >= args->generations[0].first_tile && tile < args->generations[1].end_tile &&
        args->states[query].validation == AKIN_VALID &&
        akin_mask_shows(akin_filter_of(args, query)->within, slot))
        akin_list_group(args, query, slot / AKIN_GROUP_ROWS, (uint64_t)1 << slot % AKIN_GROUP_ROWS,
                        NULL);
}
