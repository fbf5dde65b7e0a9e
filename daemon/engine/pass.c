#include "daemon/engine/pass.h"

#include "daemon/engine/directory.h"

enum {
    /* A part of the floor can pick more than this, since some have more than their share. */
    FLOOR_HITS_PER_PART = 24,
    FLOOR_TILES_PER_PART = 512,
    LEAST_PART_TILES = 2,
    PART_BYTES = 1 << 20, /* Of rows to re-score. */
    MOST_PARTS_FOR_ROWS = 8,
    WAVES = 4, /* Of parts, which differ in how long they take. */
    /* A scan costs at least as much as scoring one row in so many, and each of its queries adds as
     * much as one row in so many. */
    SCORES_IN_A_SCAN = 64,
    SCORES_IN_A_QUERY = 2048,
    LEAST_ROW_VALUES = 256, /* A narrower row takes no less time to re-score. */
    HOST_ROW_SLOWNESS = 32,
};

size_t akin_pass_allowance(const akin_table *table, const akin_backend *backend) {
    size_t values = akin_max(akin_table_pitch(table), LEAST_ROW_VALUES);
    return backend->pass_values / values / (table->split_count ? HOST_ROW_SLOWNESS : 1);
}

static akin_search_job *leader_of(const akin_batch *batch) {
    return batch->seats[0].job;
}

/* The mask that the directory holds, which also says how far the pass reaches. */
static const akin_mask *main_mask(const akin_batch *batch) {
    return batch->shape.masks == 1 ? batch->masks[0] : batch->shape.live;
}

/* Whether the masks leave so few rows that scoring them all is faster than a scan. */
static bool is_selective(const akin_batch_shape *shape) {
    size_t rows = shape->live->rows;
    return shape->masked_rows <=
           rows / SCORES_IN_A_SCAN + shape->queries * rows / SCORES_IN_A_QUERY;
}

/* How many rows reach a query's floor, as measured on Gaussian ones. Real ones prune better. */
static double rows_expected(const akin_search_args *args) {
    return args->k * exp(sqrt(args->layout.dim) / 14);
}

/* A group in which two rows reach the floor is re-scored whole, unless it has a third key. That
 * costs as much as reading 9 bytes. */
static bool wants_thirds(const akin_search_args *args, const akin_table *table) {
    double groups = (double)args->tiles * AKIN_TILE_GROUPS, reaching = rows_expected(args);
    double doubled = reaching * reaching / (2 * groups);
    return table->split_count || doubled * AKIN_GROUP_ROWS * args->layout.row_bytes > 9 * groups;
}

static void size_work(akin_search_args *args, const akin_backend *backend) {
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS, k = args->k;
    size_t for_hits = k > AKIN_FLOOR_PICKS ? akin_ceil_div(k, FLOOR_HITS_PER_PART) : 1;
    size_t for_speed =
        akin_min(akin_ceil_div(args->tiles, FLOOR_TILES_PER_PART),
                 akin_min(akin_ceil_div(backend->tasks, args->queries), FLOOR_HITS_PER_PART));
    size_t floor_parts = args->parts > 1 ? akin_max(for_hits, for_speed) : for_hits;
    args->floor_parts = (uint32_t)akin_min(floor_parts, args->tiles);
    size_t picks = akin_min(args->floor_parts * akin_min(k, AKIN_FLOOR_PICKS), groups);
    size_t part_rows = akin_ceil_div(args->tiles, args->parts) * AKIN_TILE_ROWS;
    args->part_capacity = (uint32_t)akin_min(2 * k + AKIN_RESCORE_BATCH, part_rows);
    args->work_pitch =
        akin_max(picks, args->parts * (args->part_capacity + akin_min(k, part_rows)));
}

static size_t results_bytes(const akin_batch_shape *shape) {
    return shape->queries * sizeof(akin_query_state) + shape->hits * sizeof(akin_hit);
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
    if (shape->in_float64) {
        args->bests = akin_arena_take(&scratch, queries * groups, sizeof *args->bests);
    } else if (!is_selective(shape)) {
        args->keys = akin_arena_take(&scratch, queries * groups, sizeof *args->keys);
        if (backend->keeps_thirds && (shape->has_retries || wants_thirds(args, encoding->table)))
            args->thirds = akin_arena_take(&scratch, queries * groups, sizeof *args->thirds);
    }
    if (shape->masks > 1) {
        args->masks = akin_arena_take(&scratch, shape->masks * groups, sizeof *args->masks);
        args->mask_of = akin_arena_take(&scratch, queries, sizeof *args->mask_of);
    }
    if (shape->least_k < shape->k)
        args->hits_at = akin_arena_take(&scratch, queries + 1, sizeof *args->hits_at);
    args->work = akin_arena_take(&scratch, queries * args->work_pitch, sizeof *args->work);
    /* Side by side, so that one copy brings both home. */
    args->states = akin_arena_take(&scratch, results_bytes(shape), 1);
    if (args->states)
        args->hits = (akin_hit *)(void *)(args->states + queries);
    return args->states != NULL;
}

/* Gives up parts until the pass fits. Returns whether it does. */
static bool lay_out(akin_encoding *encoding, const akin_batch *batch, const akin_memory *memory,
                    size_t most_parts) {
    const akin_search_job *leader = leader_of(batch);
    akin_search_args *args = &encoding->args;
    akin_encoding_begin(encoding, leader->table, &leader->queries, batch->shape.queries);
    args->tiles = main_mask(batch)->tiles;
    args->k = (uint32_t)batch->shape.k;
    size_t for_tasks = WAVES * most_parts / args->queries;
    size_t for_rows = (size_t)fmin(rows_expected(args) * args->layout.row_bytes / PART_BYTES,
                                   MOST_PARTS_FOR_ROWS);
    size_t parts = akin_min(akin_min(akin_max(for_tasks, for_rows), most_parts),
                            args->tiles / LEAST_PART_TILES);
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

/* It keeps the last tile even if no query wants any of it, so that there is a side to encode for.
 */
static void choose_sides(akin_search_args *args, const akin_table *table, size_t first_slot) {
    size_t segment_tiles = akin_segment_slots(&table->layout) / AKIN_TILE_ROWS;
    size_t moved_tiles = akin_min(table->moved, table->segment_count) * segment_tiles;
    size_t first = akin_min(first_slot / AKIN_TILE_ROWS, args->tiles - 1);
    args->sides[0].first_tile = (uint32_t)first;
    args->sides[0].end_tile = args->sides[1].first_tile =
        (uint32_t)akin_max(akin_min(moved_tiles, args->tiles), first);
    args->sides[1].end_tile = args->tiles;
}

static size_t input_bytes(const akin_batch *batch) {
    return batch->shape.queries * akin_input_row_bytes(&leader_of(batch)->queries);
}

/* The landing that holds these very queries, or NULL. */
static akin_landing *find_landed(const akin_batch *batch, akin_memory *memory,
                                 const akin_input *run) {
    const akin_search_job *job = leader_of(batch);
    if (job->sent_ahead.from != run->data || job->sent_ahead.bytes < input_bytes(batch))
        return NULL;
    for (size_t i = 0; i < AKIN_COUNT(memory->landings); i++)
        if (job->sent_ahead.serial && memory->landings[i].serial == job->sent_ahead.serial)
            return &memory->landings[i];
    return NULL;
}

static void plan_queries(akin_search_args *args, const akin_batch *batch, akin_memory *memory,
                         akin_arena *tray, akin_plan *plan) {
    size_t bytes = input_bytes(batch);
    if (!akin_batch_is_one_run(batch)) {
        char *gathered = akin_arena_take(tray, bytes, 1);
        akin_batch_copy_queries(batch, gathered);
        akin_plan_copy_in(plan, (void *)args->input, gathered, bytes,
                          memory->trays[plan->role].pinned);
        return;
    }
    akin_input run = akin_input_slice(&leader_of(batch)->queries, batch->seats[0].query, 0);
    akin_landing *landed = find_landed(batch, memory, &run);
    if (landed) {
        args->input = landed->memory;
        landed->serial = 0;
    } else {
        akin_plan_copy_in(plan, (void *)args->input, run.data, bytes, run.pinned);
    }
}

/* One that this pass does not read: an empty one, or else the one that has waited longest. */
static akin_landing *choose_landing(const akin_search_args *args, akin_memory *memory) {
    akin_landing *best = NULL;
    for (akin_landing *l = memory->landings; l < memory->landings + AKIN_LANDINGS; l++)
        if (l->memory && l->memory != args->input && (!best || l->serial < best->serial))
            best = l;
    return best;
}

/* Sends the queries that the leader's next job will have. */
static void plan_next_queries(const akin_search_args *args, akin_batch *batch, akin_memory *memory,
                              akin_plan *plan) {
    akin_search_job *job = leader_of(batch);
    size_t count = akin_min(job->answered, job->queries.rows - job->answered + job->following);
    akin_input next = akin_input_slice(&job->queries, job->answered, count);
    size_t bytes = count * akin_input_row_bytes(&next);
    akin_landing *landing = choose_landing(args, memory);
    bool is_first_try = batch->shape.queries >= job->answered;
    if (!landing || !next.pinned || bytes <= AKIN_LARGE_COPY || !is_first_try)
        return;
    batch->landing_serial = landing->serial = ++memory->last_landing;
    job->sent_ahead.serial = 0; /* Until the copy has started. */
    job->sent_ahead.from = next.data;
    job->sent_ahead.bytes = bytes;
    akin_plan_copy_ahead(plan, landing->memory, next.data, bytes);
}

static void plan_kernels(akin_search_args *args, const akin_batch_shape *shape, akin_plan *plan) {
    for (args->side = 0; args->keys && args->side < AKIN_COUNT(args->sides); args->side++)
        if (args->sides[args->side].first_tile < args->sides[args->side].end_tile)
            akin_plan_search_kernel(plan, args->fields ? AKIN_SCREEN_FIELDS : AKIN_SCREEN, args);
    args->side = 0;
    if (args->bests)
        akin_plan_search_kernel(plan, AKIN_SCREEN_FLOAT64, args);
    if ((args->bests || (args->keys && shape->wants_floors)) &&
        shape->least_k <= (size_t)args->tiles * AKIN_TILE_GROUPS)
        akin_plan_search_kernel(plan, AKIN_FIND_FLOOR, args);
    akin_plan_search_kernel(plan, AKIN_RESCORE, args);
}

akin_status akin_pass_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                           akin_error *err) {
    const akin_batch_shape *shape = &batch->shape;
    akin_table *table = leader_of(batch)->table;
    akin_search_args *args = &batch->encoding.args;
    const akin_backend *backend = batch->backend = memory->backend;
    lay_out(&batch->encoding, batch, memory, backend->tasks);
    choose_sides(args, table, shape->first_slot);
    size_t allowance = akin_pass_allowance(table, backend);
    size_t tasks = akin_max((size_t)args->queries * args->parts, 1);
    args->part_allowance = args->queries == 1 ? UINT32_MAX : (uint32_t)(allowance / tasks);
    args->spare_allowance = (uint32_t)(allowance / 4);

    size_t mask_bytes = args->mask_of ? shape->masks * akin_mask_bytes(shape->live) : 0;
    akin_arena tray = {0};
    akin_arena_take(&tray, results_bytes(shape), 1);
    akin_arena_take(&tray, mask_bytes, 1);
    akin_arena_take(&tray, akin_batch_is_one_run(batch) ? 0 : input_bytes(batch), 1);
    AKIN_TRY(akin_memory_size_tray(memory, plan->role, tray.used, err));
    const akin_tray *own = &memory->trays[plan->role];
    tray = (akin_arena){own->memory, own->size, 0};
    void *results = akin_arena_take(&tray, results_bytes(shape), 1);
    char *masks = akin_arena_take(&tray, mask_bytes, 1);
    batch->results = results;

    plan->recurs = !args->hits_at; /* Mixtures of k seldom repeat. */
    plan->after =
        table->just_moved && plan->role != AKIN_ROLE_GENERAL ? 1u << AKIN_ROLE_GENERAL : 0;
    akin_listing listing;
    AKIN_TRY(akin_directory_plan(table, main_mask(batch), memory, plan, &listing, err));
    args->segments = listing.fields.segments;
    args->masks = args->mask_of ? args->masks : listing.mask;
    if (args->ranges)
        akin_plan_copy_in(plan, (void *)args->ranges, batch->ranges,
                          args->queries * sizeof *args->ranges, false);
    if (args->mask_of) {
        akin_batch_copy_masks(batch, masks);
        akin_plan_copy_in(plan, (void *)args->masks, masks, mask_bytes, own->pinned);
        akin_plan_copy_in(plan, (void *)args->mask_of, batch->mask_of,
                          args->queries * sizeof *args->mask_of, false);
    }
    if (args->hits_at)
        akin_plan_copy_in(plan, (void *)args->hits_at, batch->hits_at,
                          (args->queries + 1) * sizeof *args->hits_at, false);
    plan_queries(args, batch, memory, &tray, plan);
    akin_encoding_plan(&batch->encoding, plan);
    plan_kernels(args, shape, plan);
    plan_next_queries(args, batch, memory, plan);
    akin_plan_copy_out(plan, results, args->states, results_bytes(shape), own->pinned);
    return AKIN_OK;
}

void akin_pass_started(const akin_batch *batch) {
    akin_search_job *leader = leader_of(batch);
    akin_directory_started(leader->table, &leader->job);
    leader->table->just_moved &= leader->job.kind->role != AKIN_ROLE_SIMILARITY;
    if (batch->landing_serial)
        leader->sent_ahead.serial = batch->landing_serial;
}
