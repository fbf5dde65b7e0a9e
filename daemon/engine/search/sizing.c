#include "daemon/engine/search/sizing.h"

#include "daemon/engine/search/filtering.h"

enum {
    /* A scan costs at least as much as scoring one row in this many. Each query adds the cost of
     * scoring one row in the next constant's number. */
    SCORES_IN_A_SCAN = 64,
    SCORES_IN_A_QUERY = 2048,
    LEAST_ROW_VALUES = 256, /* A narrower row takes no less time to re-score. */

    /* Listing so many rows for all of a pass's queries is quicker than sampling them first. */
    ENTRIES_WITHOUT_SAMPLE = 4096,
    /* A larger sample makes shorter lists, but beyond this size it costs more than it saves. */
    SAMPLE_TILES = 128,
    /* Without axes the bound is tight, and a few queries' lists cost less than reading a sample. */
    SMALL_SAMPLE_TILES = 32,
    USUAL_STRIDE = 16,
    LONGEST_STRIDE = 64,

    /* A list has room for at least so many entries, and so many more for each hit. */
    LEAST_LIST = 4096,
    LISTED_PER_HIT = 32,
    /* One task scores this many picks about as soon as several would. With many queries, each has
     * its task anyway, and only the task's length matters. */
    FEW_PICKS = 64,
};

size_t akin_pass_allowance(const akin_table *table, const akin_mask *live,
                           const akin_backend *backend) {
    size_t values = akin_max(akin_table_pitch(table), LEAST_ROW_VALUES);
    return backend->pass_values / values / akin_table_row_slowness(table, live, backend);
}

size_t akin_batch_allowance(const akin_batch *batch, const akin_backend *backend) {
    const akin_search_job *leader = akin_batch_leader(batch);
    size_t allowance = akin_pass_allowance(leader->table, batch->shape.live, backend);
    return akin_search_must_be_short(leader) ? allowance / AKIN_QUICK_PASS_SHARE : allowance;
}

/* Whether the masks leave so few rows that scoring them all is faster than a scan. */
static bool is_selective(const akin_batch_shape *shape) {
    size_t rows = shape->live->rows;
    return shape->masked_rows <=
           rows / SCORES_IN_A_SCAN + shape->queries * rows / SCORES_IN_A_QUERY;
}

/* Sets the tiles of both generations. The last tile stays even if no query wants it, so that there
 * is always a generation to encode for. */
static void choose_generations(akin_search_args *args, const akin_batch *batch) {
    size_t moved = akin_batch_leader(batch)->table->moved, end = akin_batch_end_tile(batch);
    size_t first =
        akin_max(batch->shape.first_slot / AKIN_TILE_ROWS, batch->shape.strategy.first_tile);
    first = akin_min(first, end - 1);
    args->generations[0].first_tile = (uint32_t)first;
    args->generations[0].end_tile = args->generations[1].first_tile =
        (uint32_t)akin_max(akin_min(moved, end), first);
    args->generations[1].end_tile = (uint32_t)end;
}

/* Returns which of a sample's best groups gives the guess. The number of the best k - 1 rows in the
 * sample is binomial, so that guess is too high once in some 100,000 queries. */
static size_t guess_rank(size_t k, size_t stride) {
    double share = 1 / (double)stride, expected = (double)(k - 1) * share;
    return akin_min(k, (size_t)ceil(expected + 4.3 * sqrt(expected * (1 - share)) + 2));
}

/* Chooses the thinnest sample in which at most half of the groups reach the guess. Estimates
 * compare only within a generation, so it is taken from the larger one. */
static void choose_sample(akin_search_args *args, size_t enough_tiles, akin_pass_sizing *sizing) {
    const akin_generation *generations = args->generations;
    sizing->sampled_generation = akin_tiles_of(&generations[1]) > akin_tiles_of(&generations[0]);
    const akin_generation *sampled = &generations[sizing->sampled_generation];
    size_t tiles = akin_tiles_of(sampled), stride = USUAL_STRIDE;
    while (stride < LONGEST_STRIDE && tiles / stride / 2 >= enough_tiles)
        stride *= 2;
    for (; stride; stride /= 2) {
        size_t rank = guess_rank(args->k, stride);
        if (2 * rank > tiles / stride * AKIN_TILE_GROUPS)
            continue;
        size_t count = akin_ceil_div(tiles, stride);
        sizing->sample = (akin_tile_run){sampled->first_tile, (uint32_t)count, (uint32_t)stride};
        args->guess_rank = (uint32_t)rank;
        return;
    }
}

/* Returns the least room that each list needs. A lone query takes what there is, and if its list
 * overflows, goes on over shorter spans of the table. */
static size_t least_list(const akin_batch *batch, const akin_pass_sizing *sizing) {
    const akin_batch_shape *shape = &batch->shape;
    size_t for_hits = LEAST_LIST + 2 * shape->k;
    if (shape->queries == 1)
        return for_hits;
    if (shape->strategy.in_float64)
        return for_hits + 2 * shape->k * AKIN_GROUP_ROWS;
    bool has_threshold = sizing->is_screened && (sizing->sample.count || !shape->wants_best_k);
    size_t likely = has_threshold ? LEAST_LIST + LISTED_PER_HIT * shape->k : shape->most_rows;
    return akin_max(akin_min(likely, shape->most_rows), shape->longest_list);
}

/* Gives the lists, and the queue that refers to them, all the scratch that is left and that they
 * could fill. Returns whether that is enough. */
static bool place_lists(akin_search_args *args, size_t least, size_t slots, akin_arena *scratch) {
    size_t left =
        scratch->size - akin_min(scratch->used + (size_t)2 * AKIN_ARENA_ALIGNMENT, scratch->size);
    size_t item_bytes = AKIN_ITEM_ROWS * sizeof *args->work + sizeof *args->queue;
    size_t entries = left / args->queries / item_bytes * AKIN_ITEM_ROWS;
    if (entries < args->pick_capacity + akin_min(least, slots))
        return false;
    args->list_capacity = (uint32_t)akin_min(entries - args->pick_capacity, slots);
    entries = (size_t)args->pick_capacity + args->list_capacity;
    args->work = akin_arena_take(scratch, args->queries * entries, sizeof *args->work);
    args->queue = akin_arena_take(scratch, args->queries * akin_ceil_div(entries, AKIN_ITEM_ROWS),
                                  sizeof *args->queue);
    return true;
}

/* Whether the pass searches the whole table, for all the queries of one job and no others. */
static bool is_whole_job(const akin_batch *batch) {
    const akin_search_job *leader = akin_batch_leader(batch);
    return akin_batch_is_one_run(batch) && !batch->shape.strategy.tiles &&
           (!leader->has_begun || batch->shape.queries == leader->answered);
}

/* Places the pass's arrays in scratch. Returns whether they fit. */
static bool lay_out(akin_encoding *encoding, akin_pass_sizing *sizing, const akin_batch *batch,
                    const akin_memory *memory) {
    const akin_search_job *leader = akin_batch_leader(batch);
    const akin_batch_shape *shape = &batch->shape;
    akin_arena scratch = memory->scratch[leader->job.kind->role];
    akin_search_args *args = &encoding->args;
    size_t queries = shape->queries, slots = akin_pass_slots(batch);
    akin_encoding_begin(encoding, leader->table, &leader->queries, queries);
    args->tiles = akin_batch_main_mask(batch)->tiles;
    args->k = (uint32_t)shape->k;
    choose_generations(args, batch);

    *sizing =
        (akin_pass_sizing){.is_screened = leader->table->centred && !shape->strategy.in_float64 &&
                                          !is_selective(shape)};
    bool has_short_lists =
        queries <= memory->backend->query_block && !akin_table_has_axes(leader->table);
    if (sizing->is_screened && shape->wants_best_k && queries * slots > ENTRIES_WITHOUT_SAMPLE)
        choose_sample(args, has_short_lists ? SMALL_SAMPLE_TILES : SAMPLE_TILES, sizing);
    args->pick_capacity =
        sizing->is_screened ? (uint32_t)akin_min(akin_picks_for(args->k), slots) : 0;
    args->picks_in_own_kernel =
        args->pick_capacity >
        (queries < memory->backend->processors ? FEW_PICKS : AKIN_MOST_PICKS_OF_A_TASK);

    args->weeds = memory->backend->has_slow_float64;

    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    akin_encoding_place(encoding, shape->fields, sizing->is_screened, &scratch);
    if (shape->has_ranges)
        args->ranges = akin_arena_take(&scratch, queries, sizeof *args->ranges);
    if (shape->strategy.in_float64)
        args->bests = akin_arena_take(&scratch, queries * groups, sizeof *args->bests);
    sizing->estimates = akin_arena_take(&scratch, queries * sizing->sample.count * AKIN_TILE_GROUPS,
                                        sizeof *sizing->estimates);
    if (shape->masks > 1)
        sizing->masks = akin_arena_take(&scratch, shape->masks * groups, sizeof *sizing->masks);
    bool lists_slots =
        shape->list_queries == queries && !sizing->is_screened && !shape->strategy.in_float64;
    if (shape->filters)
        akin_filtering_place(args, shape, !lists_slots, &scratch);
    else if (shape->masks > 1)
        args->mask_of = akin_arena_take(&scratch, queries, sizeof *args->mask_of);
    if (shape->least_k < shape->k)
        args->hits_at = akin_arena_take(&scratch, queries + 1, sizeof *args->hits_at);
    if (leader->unpacked.handle && is_whole_job(batch))
        args->unpacked = akin_arena_take(&scratch, shape->hits, AKIN_UNPACKED_HIT_BYTES);
    args->pass = akin_arena_take(&scratch, 1, sizeof *args->pass);
    /* The states and the hits lie side by side, so that one copy fetches both. */
    args->states = akin_arena_take(&scratch, akin_results_bytes(shape), 1);
    if (!args->states)
        return false;
    args->hits = (akin_hit *)(void *)(args->states + queries);
    /* The CPU selects a guess within the query's list. */
    size_t least = akin_max(least_list(batch, sizing), 2 * (size_t)args->guess_rank);
    return place_lists(args, least, slots, &scratch);
}

bool akin_pass_fits(const akin_batch *batch, const akin_memory *memory) {
    akin_encoding encoding;
    akin_pass_sizing sizing;
    return lay_out(&encoding, &sizing, batch, memory);
}

void akin_pass_lay_out(akin_batch *batch, const akin_memory *memory) {
    akin_search_args *args = &batch->encoding.args;
    lay_out(&batch->encoding, &batch->sizing, batch, memory);
    size_t allowance = akin_batch_allowance(batch, memory->backend);
    bool must_finish =
        args->queries == 1 && akin_pass_slots(batch) <= akin_max(allowance, AKIN_TILE_ROWS);
    args->allowance = must_finish ? UINT32_MAX : (uint32_t)(allowance / args->queries);
    args->spare_allowance = (uint32_t)(allowance / 4);
}
