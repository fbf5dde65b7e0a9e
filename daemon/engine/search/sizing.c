#include "daemon/engine/search/sizing.h"

enum {
    /* A part of the threshold stage can pick more rows than this, since some parts hold more than
     * their share of the hits. */
    THRESHOLD_HITS_PER_PART = 24,
    THRESHOLD_TILES_PER_PART = 512,
    LEAST_PART_TILES = 2,
    PART_COST_BYTES = 384,
    /* A scan costs at least as much as scoring one row in this many. Each query adds the cost of
     * scoring one row in the next constant's number. */
    SCORES_IN_A_SCAN = 64,
    SCORES_IN_A_QUERY = 2048,
    LEAST_ROW_VALUES = 256, /* A narrower row takes no less time to re-score. */
    HOST_ROW_SLOWNESS = 32,
};

size_t akin_pass_allowance(const akin_table *table, const akin_mask *live,
                           const akin_backend *backend) {
    size_t values = akin_max(akin_table_pitch(table), LEAST_ROW_VALUES);
    size_t slots = akin_max((size_t)live->tiles * AKIN_TILE_ROWS, 1);
    size_t far =
        backend->ops->allocate_host ? table->split_count * akin_segment_slots(&table->layout) : 0;
    return backend->pass_values / values / (1 + HOST_ROW_SLOWNESS * akin_min(far, slots) / slots);
}

size_t akin_pass_slots(const akin_batch *batch) {
    return (akin_batch_end_tile(batch) - batch->shape.strategy.first_tile) * AKIN_TILE_ROWS;
}

/* Whether the masks leave so few rows that scoring them all is faster than a scan. */
static bool is_selective(const akin_batch_shape *shape) {
    size_t rows = shape->live->rows;
    return shape->masked_rows <=
           rows / SCORES_IN_A_SCAN + shape->queries * rows / SCORES_IN_A_QUERY;
}

/* How many rows reach a query's threshold, as measured on Gaussian ones. Real ones prune better. */
static double rows_expected(const akin_search_args *args) {
    return args->k * exp(sqrt(args->layout.dim) / 14);
}

/* A group in which two rows reach the threshold is re-scored whole, unless it has a third upper
 * bound. That costs as much as reading 9 bytes. */
static bool wants_thirds(const akin_search_args *args, const akin_table *table) {
    double groups = (double)args->tiles * AKIN_TILE_GROUPS, reaching = rows_expected(args);
    double doubled = reaching * reaching / (2 * groups);
    return table->split_count || doubled * AKIN_GROUP_ROWS * args->layout.row_bytes > 9 * groups;
}

static void size_work(akin_search_args *args, const akin_backend *backend) {
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS, k = args->k;
    size_t for_hits = k > AKIN_THRESHOLD_PICKS ? akin_ceil_div(k, THRESHOLD_HITS_PER_PART) : 1;
    size_t for_speed = akin_min(akin_ceil_div(args->tiles, THRESHOLD_TILES_PER_PART),
                                akin_min(backend->tasks / args->queries, THRESHOLD_HITS_PER_PART));
    size_t threshold_parts = args->parts > 1 ? akin_max(for_hits, for_speed) : for_hits;
    args->threshold_parts = (uint32_t)akin_min(threshold_parts, args->tiles);
    size_t picks = akin_min(args->threshold_parts * akin_min(k, AKIN_THRESHOLD_PICKS), groups);
    size_t part_rows = akin_ceil_div(args->tiles, args->parts) * AKIN_TILE_ROWS;
    args->part_capacity = (uint32_t)akin_min(2 * k + AKIN_RESCORE_BATCH, part_rows);
    args->work_pitch =
        akin_max(picks, args->parts * (args->part_capacity + akin_min(k, part_rows)));
}

/* Places the pass's arrays in scratch. Returns whether they fit. */
static bool place_arrays(akin_encoding *encoding, const akin_batch_shape *shape,
                         const akin_backend *backend, akin_arena scratch) {
    akin_search_args *args = &encoding->args;
    size_t queries = args->queries;
    size_work(args, backend);
    akin_encoding_place(encoding, shape->fields, &scratch);
    if (shape->has_ranges)
        args->ranges = akin_arena_take(&scratch, queries, sizeof *args->ranges);
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS;
    if (shape->strategy.in_float64) {
        args->bests = akin_arena_take(&scratch, queries * groups, sizeof *args->bests);
    } else if (!is_selective(shape)) {
        args->upper_bounds =
            akin_arena_take(&scratch, queries * groups, sizeof *args->upper_bounds);
    }
    if (shape->masks > 1) {
        args->masks = akin_arena_take(&scratch, shape->masks * groups, sizeof *args->masks);
        args->mask_of = akin_arena_take(&scratch, queries, sizeof *args->mask_of);
    }
    if (shape->least_k < shape->k)
        args->hits_at = akin_arena_take(&scratch, queries + 1, sizeof *args->hits_at);
    args->work = akin_arena_take(&scratch, queries * args->work_pitch, sizeof *args->work);
    /* The states and the hits lie side by side, so that one copy fetches both. */
    args->states = akin_arena_take(&scratch, akin_results_bytes(shape), 1);
    if (!args->states)
        return false;
    args->hits = (akin_hit *)(void *)(args->states + queries);
    if (!args->upper_bounds || !backend->keeps_thirds ||
        !(shape->has_retries || wants_thirds(args, encoding->table)))
        return true;
    args->thirds = akin_arena_take(&scratch, queries * groups, sizeof *args->thirds);
    return args->thirds || queries == 1;
}

/* A pass waits for its heaviest query. More parts shorten that wait, but each costs every query as
 * much as PART_COST_BYTES more in one part would. This is where the sum is least. */
static size_t parts_for_balance(const akin_search_args *args, const akin_table *table) {
    double rows = fmax(rows_expected(args), table->heaviest_query * args->k);
    return (size_t)sqrt(rows * args->layout.row_bytes / PART_COST_BYTES / args->queries);
}

/* Reduces the number of parts until the pass fits in scratch. Returns whether it does. */
static bool lay_out(akin_encoding *encoding, const akin_batch *batch, const akin_memory *memory,
                    size_t most_parts) {
    const akin_search_job *leader = akin_batch_leader(batch);
    akin_search_args *args = &encoding->args;
    akin_encoding_begin(encoding, leader->table, &leader->queries, batch->shape.queries);
    args->tiles = akin_batch_main_mask(batch)->tiles;
    args->k = (uint32_t)batch->shape.k;
    /* The number of parts changes in steps, so that plans recur. */
    size_t step = akin_max(akin_min(most_parts / args->queries, memory->backend->processors), 1);
    size_t parts = akin_round_up(parts_for_balance(args, leader->table), step);
    /* A slice on the CPU lasts at least one part, and with such a k the parts would be long. */
    bool wants_most = leader->kind_if_long && args->k >= AKIN_BACKGROUND_K;
    parts = wants_most ? most_parts : akin_max(parts, step);
    parts = akin_min(parts, akin_min(most_parts, args->tiles / LEAST_PART_TILES));
    for (args->parts = (uint32_t)akin_max(parts, 1); args->parts; args->parts /= 2)
        if (place_arrays(encoding, &batch->shape, memory->backend,
                         memory->scratch[leader->job.kind->role]))
            return true;
    return false;
}

bool akin_pass_fits(const akin_batch *batch, const akin_memory *memory) {
    akin_encoding encoding;
    return lay_out(&encoding, batch, memory, 1);
}

void akin_pass_lay_out(akin_batch *batch, const akin_memory *memory) {
    const akin_backend *backend = memory->backend;
    akin_search_args *args = &batch->encoding.args;
    lay_out(&batch->encoding, batch, memory, backend->tasks);
    size_t allowance =
        akin_pass_allowance(akin_batch_leader(batch)->table, batch->shape.live, backend);
    if (akin_search_must_be_short(akin_batch_leader(batch)))
        allowance /= AKIN_QUICK_PASS_SHARE;
    size_t tasks = akin_max((size_t)args->queries * args->parts, 1);
    bool must_finish =
        args->queries == 1 && akin_pass_slots(batch) <= akin_max(allowance, AKIN_TILE_ROWS);
    args->part_allowance = must_finish ? UINT32_MAX : (uint32_t)(allowance / tasks);
    args->spare_allowance = (uint32_t)(allowance / 4);
}

void akin_pass_learn(const akin_batch *batch) {
    akin_table *table = akin_batch_leader(batch)->table;
    uint32_t most = 0;
    for (size_t i = 0; i < batch->shape.queries; i++)
        if (!batch->results[i].gave_up && batch->results[i].rescored > most)
            most = batch->results[i].rescored;
    table->heaviest_query = fmax((double)most / (double)batch->shape.k, table->heaviest_query / 2);
}
