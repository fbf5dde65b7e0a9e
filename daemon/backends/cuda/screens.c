#include "daemon/backends/cuda/screens.h"

#include "protocol/common.h"

enum {
    /* With fewer stages, copies no longer run far enough ahead, and streaming the queries is
     * faster. */
    LEAST_RESIDENT_STAGES = 5,
    MOST_STAGES = 12,
    /* A narrow tile is multiplied before the next one's terms could arrive. */
    NARROW_COLUMNS = 384,
    NARROW_TERM_SETS = 3,
    /* With this many waves of portable blocks, the last one leaves few multiprocessors idle. */
    LEAST_WAVES = 16,
    LONGEST_RUN = 16,
};

/* A block that takes several tiles fetches the next while it makes upper bounds of the last. */
static akin_grid portable(akin_entry entry, const akin_search_args *args, size_t run) {
    size_t queries = akin_block_queries(entry);
    return (akin_grid){
        .entry = entry,
        .across = akin_ceil_div(args->scan.count, run) * akin_ceil_div(args->queries, queries),
        .down = 1,
        .deep = 1,
        .threads = akin_portable_threads(queries),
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
    size_t term_sets = akin_screen_width(args) <= NARROW_COLUMNS ? NARROW_TERM_SETS : 2;
    size_t room = akin_entry_shared_bytes(card, AKIN_ENTRY_SCREEN_HOPPER) -
                  AKIN_HOPPER_FIXED_BYTES - term_sets * AKIN_HOPPER_TERM_SET_BYTES;
    size_t query_bytes = panels * AKIN_PANEL_QUERIES * akin_screen_width(args);
    bool resident = may_be_resident &&
                    query_bytes + (size_t)LEAST_RESIDENT_STAGES * AKIN_TILE_STEP_BYTES <= room;
    size_t stages = resident ? (room - query_bytes) / AKIN_TILE_STEP_BYTES
                             : room / (AKIN_TILE_STEP_BYTES + panels * AKIN_PANEL_STEP_BYTES);
    /* A warpgroup multiplies a whole tile in its turn, so the ring must hold one. */
    bool turns =
        panels == 2 && akin_screen_width(args) / AKIN_CODE_STEP < akin_min(stages, MOST_STAGES);
    return (akin_grid){
        .entry = AKIN_ENTRY_SCREEN_HOPPER,
        .across = across,
        .down = akin_min(akin_max(multiprocessors / across, 1), args->scan.count),
        .deep = 1,
        .threads = AKIN_HOPPER_THREADS,
        .cluster = across % 2 ? 1 : 2,
        .hopper = {(uint32_t)panels, (uint32_t)akin_min(stages, MOST_STAGES), resident,
                   (uint32_t)term_sets, turns},
    };
}

static size_t portable_forms(const akin_search_args *args, size_t multiprocessors, akin_grid *out) {
    akin_entry entry = AKIN_ENTRY_SCREEN_PORTABLE_16;
    while (entry < AKIN_ENTRY_SCREEN_PORTABLE_128 && akin_block_queries(entry) < args->queries)
        entry++;
    size_t blocks = args->scan.count * akin_ceil_div(args->queries, akin_block_queries(entry));
    size_t run = akin_min(akin_ceil_div(blocks, LEAST_WAVES * multiprocessors), LONGEST_RUN);
    size_t count = 0;
    out[count++] = portable(entry, args, entry == AKIN_ENTRY_SCREEN_PORTABLE_16 ? 1 : run);
    if (entry == AKIN_ENTRY_SCREEN_PORTABLE_128)
        out[count++] = portable(AKIN_ENTRY_SCREEN_PORTABLE_64, args, run);
    return count;
}

static size_t hopper_forms(const akin_card *card, const akin_search_args *args,
                           size_t multiprocessors, akin_grid *out) {
    size_t count = 0;
    akin_grid usual = out[count++] = hopper(card, args, multiprocessors, true);
    if (usual.hopper.resident)
        out[count++] = hopper(card, args, multiprocessors, false);
    if (usual.hopper.turns) {
        usual.hopper.turns = false;
        out[count++] = usual;
    }
    return count;
}

/* For a few queries, the portable screen starts sooner. But on a large table the Hopper one spares
 * the cache, which speeds up the kernels around it. */
size_t akin_screen_grids(const akin_grid_rules *rules, const akin_search_args *args,
                         size_t multiprocessors, akin_grid out[AKIN_SCREEN_FORMS]) {
    bool may_be_portable = args->queries <= rules->portable_queries;
    size_t count = 0;
    if (akin_uses_hopper(rules) && (!may_be_portable || akin_screen_is_large(args)))
        count += hopper_forms(rules->card, args, multiprocessors, out);
    if (may_be_portable)
        count += portable_forms(args, multiprocessors, out + count);
    return count;
}
