#include "daemon/backends/cuda/screens.h"

#include "protocol/common.h"

enum {
    /* With fewer stages, copies no longer run far enough ahead, and streaming the queries is
     * faster. */
    LEAST_RESIDENT_STAGES = 5,
    MOST_STAGES = 12,
    /* A narrow tile is multiplied before the next one's terms could arrive. */
    NARROW_COLUMNS = 384,
    NARROW_TERM_SETS = 4,
    /* With this many waves of portable blocks, the last one leaves few multiprocessors idle. */
    LEAST_WAVES = 16,
    LONGEST_RUN = 16,
    /* With fewer columns, one warpgroup has too little to multiply during the other's turn. */
    LEAST_COLUMNS_FOR_TURNS = 256,
};

/* A block that takes several tiles fetches the next while it makes upper bounds of the last. */
static akin_grid portable(akin_entry entry, const akin_search_args *args, size_t run) {
    size_t queries = akin_block_queries(entry);
    return (akin_grid){
        .entry = entry,
        .across =
            akin_ceil_div(akin_tiles_to_screen(args), run) * akin_ceil_div(args->queries, queries),
        .down = 1,
        .deep = 1,
        .threads = akin_ceil_div(queries, AKIN_PANEL_QUERIES) * AKIN_PORTABLE_PANEL_THREADS,
        .cluster = 1,
    };
}

akin_grid akin_fields_screen_grid(const akin_search_args *args) {
    return portable(AKIN_ENTRY_SCREEN_FIELDS, args, 1);
}

/* One block for each multiprocessor, which stays for the whole scan. */
static akin_grid hopper(const akin_card *card, const akin_search_args *args, size_t multiprocessors,
                        bool may_be_resident) {
    size_t panels = args->queries > AKIN_PANEL_QUERIES ? 2 : 1;
    size_t across = akin_ceil_div(args->queries, panels * AKIN_PANEL_QUERIES);
    size_t term_sets = args->layout.code_pitch <= NARROW_COLUMNS ? NARROW_TERM_SETS : 1;
    size_t room = akin_entry_shared_bytes(card, AKIN_ENTRY_SCREEN_HOPPER) -
                  AKIN_HOPPER_BARRIER_BYTES - term_sets * AKIN_TILE_TERMS_BYTES;
    size_t query_bytes = panels * AKIN_PANEL_QUERIES * args->layout.code_pitch;
    bool resident = may_be_resident &&
                    query_bytes + (size_t)LEAST_RESIDENT_STAGES * AKIN_TILE_STEP_BYTES <= room;
    bool turns = panels == 2 && resident && args->layout.code_pitch >= LEAST_COLUMNS_FOR_TURNS;
    size_t stages = resident ? (room - query_bytes) / AKIN_TILE_STEP_BYTES
                             : room / (AKIN_TILE_STEP_BYTES + panels * AKIN_PANEL_STEP_BYTES);
    return (akin_grid){
        .entry = AKIN_ENTRY_SCREEN_HOPPER,
        .across = across,
        .down = akin_min(akin_max(multiprocessors / across, 1), akin_tiles_to_screen(args)),
        .deep = 1,
        .threads = AKIN_HOPPER_THREADS,
        .cluster = across % 2 ? 1 : 2,
        .hopper = {(uint32_t)panels, (uint32_t)akin_min(stages, MOST_STAGES), resident,
                   (uint32_t)term_sets, turns},
    };
}

size_t akin_screen_grids(const akin_grid_rules *rules, const akin_search_args *args,
                         size_t multiprocessors, akin_grid out[AKIN_SCREEN_FORMS]) {
    size_t count = 0;
    if (args->queries <= rules->portable_queries) {
        akin_entry entry = AKIN_ENTRY_SCREEN_PORTABLE_16;
        while (entry < AKIN_ENTRY_SCREEN_PORTABLE_128 && akin_block_queries(entry) < args->queries)
            entry++;
        size_t blocks =
            akin_tiles_to_screen(args) * akin_ceil_div(args->queries, akin_block_queries(entry));
        size_t run = akin_min(akin_ceil_div(blocks, LEAST_WAVES * multiprocessors), LONGEST_RUN);
        out[count++] = portable(entry, args, entry == AKIN_ENTRY_SCREEN_PORTABLE_16 ? 1 : run);
        if (entry == AKIN_ENTRY_SCREEN_PORTABLE_128)
            out[count++] = portable(AKIN_ENTRY_SCREEN_PORTABLE_64, args, run);
    }
    if (!akin_entry_is_used(rules, AKIN_ENTRY_SCREEN_HOPPER))
        return count;

    akin_grid usual = out[count++] = hopper(rules->card, args, multiprocessors, true);
    if (usual.hopper.resident)
        out[count++] = hopper(rules->card, args, multiprocessors, false);
    if (usual.hopper.panels == 2) {
        usual.hopper.turns = !usual.hopper.turns;
        out[count++] = usual;
    }
    return count;
}
