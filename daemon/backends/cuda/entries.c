#include "daemon/backends/cuda/entries.h"

size_t akin_block_queries(akin_entry entry) {
    static const size_t queries[AKIN_ENTRY_COUNT] = {
        [AKIN_ENTRY_SCREEN_PORTABLE_16] = 16,
        [AKIN_ENTRY_SCREEN_PORTABLE_64] = 64,
        [AKIN_ENTRY_SCREEN_PORTABLE_128] = 128,
        [AKIN_ENTRY_SCREEN_FIELDS] = AKIN_FIELDS_SCREEN_QUERIES,
    };
    return queries[entry];
}

bool akin_entry_is_used(const akin_grid_rules *rules, akin_entry entry) {
    if (entry == AKIN_ENTRY_SCREEN_HOPPER || entry == AKIN_ENTRY_MULTIPLY_HOPPER)
        return akin_uses_hopper(rules);
    if (entry == AKIN_ENTRY_MULTIPLY_PORTABLE)
        return !akin_uses_hopper(rules);
    return entry == AKIN_ENTRY_SCREEN_FIELDS ||
           akin_block_queries(entry) <= rules->portable_queries;
}

size_t akin_entry_shared_bytes(const akin_card *card, akin_entry entry) {
    bool turing = card->capability < AKIN_AMPERE;
    if (entry == AKIN_ENTRY_SCREEN_HOPPER)
        return (size_t)card->shared_bytes;
    if (entry == AKIN_ENTRY_MULTIPLY_HOPPER)
        return AKIN_HOPPER_PRODUCT_STAGES * AKIN_PRODUCT_STAGE_BYTES + AKIN_HOPPER_ALIGNMENT;
    if (entry == AKIN_ENTRY_MULTIPLY_PORTABLE)
        return (size_t)AKIN_PRODUCT_STAGE_BYTES *
               (turing ? AKIN_TURING_PRODUCT_STAGES : AKIN_PORTABLE_PRODUCT_STAGES);
    size_t queries = akin_block_queries(entry);
    size_t stages = turing ? AKIN_TURING_STAGES : AKIN_PORTABLE_STAGES;
    size_t stashes = akin_portable_threads(queries) / AKIN_WARP * AKIN_STASH_BYTES;
    return queries ? stages * (AKIN_TILE_STEP_BYTES + queries * AKIN_CODE_STEP) + stashes : 0;
}
