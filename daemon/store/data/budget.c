#include "daemon/store/data/budget.h"

#include "protocol/common.h"
#include "protocol/text.h"

#include <stdlib.h>

/* Returns the size with malloc's header and padding, which are a third of what a short id takes. */
static size_t footprint(size_t bytes) {
    return bytes ? akin_round_up(bytes + sizeof(size_t), 2 * sizeof(size_t)) : 0;
}

akin_status akin_budget_check(const akin_budget *budget, akin_budget_use use, size_t bytes,
                              akin_error *err) {
    size_t used = use == AKIN_TO_GROW ? akin_budget_spent(budget) : budget->used;
    if (use != AKIN_TO_SERVE && used + bytes > budget->limit << (use == AKIN_TO_RECOVER))
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory for ids and attributes: %s of %s is in use, and the next "
                         "rows need %s more; delete rows, or raise memory.attributes",
                         akin_text_bytes(used).text, akin_text_bytes(budget->limit).text,
                         akin_text_bytes(bytes).text);
    return AKIN_OK;
}

akin_status akin_budget_count(akin_budget *budget, akin_budget_use use, size_t bytes,
                              akin_error *err) {
    AKIN_TRY(akin_budget_check(budget, use, bytes, err));
    budget->used += bytes;
    return AKIN_OK;
}

akin_status akin_budget_take(akin_budget *budget, akin_budget_use use, size_t bytes, void **out,
                             akin_error *err) {
    AKIN_TRY(akin_budget_count(budget, use, footprint(bytes), err));
    *out = calloc(1, bytes);
    if (*out)
        return AKIN_OK;
    budget->used -= footprint(bytes);
    return akin_fail(err, AKIN_EXHAUSTED, "the system has no room for %s of ids and attributes",
                     akin_text_bytes(bytes).text);
}

void akin_budget_give_back(akin_budget *budget, void *memory, size_t bytes) {
    budget->used -= footprint(bytes);
    free(memory);
}

void akin_cache_add(akin_cache *cache, akin_cached *item) {
    item->newer = NULL;
    item->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = item;
    cache->newest = item;
    if (item->bytes)
        cache->bytes += item->bytes;
}

void akin_cache_remove(akin_cache *cache, akin_cached *item) {
    *(item->newer ? &item->newer->older : &cache->newest) = item->older;
    *(item->older ? &item->older->newer : &cache->oldest) = item->newer;
    if (item->bytes)
        cache->bytes -= item->bytes;
}

static void shrink(akin_cache *cache, size_t bytes) {
    while (cache->oldest && cache->bytes > bytes)
        cache->oldest->evict(cache, cache->oldest);
}

/* The caches may pass the limit by a sixteenth, so that a full store still filters quickly. */
static size_t left_for_caches(const akin_budget *budget) {
    size_t most = budget->limit + budget->limit / 16;
    return akin_max(most - akin_min(akin_budget_spent(budget), most), budget->limit / 32);
}

size_t akin_budget_for_masks(const akin_budget *budget) {
    return akin_min(budget->limit / 8, left_for_caches(budget));
}

size_t akin_budget_for_columns(const akin_budget *budget) {
    size_t left = left_for_caches(budget);
    return akin_min(budget->limit / 4, left - akin_min(budget->masks.bytes, left));
}

void akin_budget_shrink_caches(akin_budget *budget) {
    shrink(&budget->masks, akin_budget_for_masks(budget));
    shrink(&budget->columns, akin_budget_for_columns(budget));
}
