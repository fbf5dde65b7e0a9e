#include "daemon/engine/search.h"

#include "daemon/engine/verdict.h"
#include "protocol/text.h"

#include <stdlib.h>

enum {
    LEAST_BUCKETS = 256,
    BUCKETS_PER_HIT = 8, /* So that few of the k most promising rows share a bucket. */
    LEAST_PART_TILES = 2,
    /* A scan costs at least as much as scoring one row in so many, and each of its queries adds as
     * much as one row in so many. */
    SCORES_IN_A_SCAN = 64,
    SCORES_IN_A_QUERY = 2048,
};

size_t akin_search_width(const akin_search_job *pass, const akin_backend *backend) {
    size_t most = akin_min(akin_min(pass->queries.rows, AKIN_PASS_QUERIES),
                           AKIN_UPLOAD_BYTES / akin_input_row_bytes(&pass->queries));
    if (pass->k == 0)
        return most;
    size_t products = (size_t)pass->live->tiles * AKIN_TILE_ROWS * pass->table->layout.code_pitch;
    size_t blocks =
        akin_max(backend->pass_products / products / backend->query_block, backend->least_blocks);
    return akin_min(most, akin_min(blocks * backend->query_block, AKIN_PASS_HITS / pass->k));
}

static size_t masks_used(const akin_search_job *self, size_t queries) {
    size_t count = 1;
    for (size_t i = 0; self->masks && i < queries; i++)
        count = akin_max(count, self->mask_of[i] + 1);
    return count;
}

/* Whether the masks leave so few rows that scoring them all is faster than a scan. */
static bool is_selective(const akin_search_job *self, size_t queries) {
    size_t scored = 0, rows = self->live->rows;
    for (size_t i = 0; self->masks && i < queries; i++)
        scored += self->masks[self->mask_of[i]]->rows;
    return self->masks && scored <= rows / SCORES_IN_A_SCAN + queries * rows / SCORES_IN_A_QUERY;
}

static void size_work(akin_search_args *args) {
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS, k = args->k;
    size_t part_rows = akin_ceil_div(args->tiles, args->parts) * AKIN_TILE_ROWS;
    args->buckets = (uint32_t)akin_min(groups, akin_max(LEAST_BUCKETS, BUCKETS_PER_HIT * k));
    args->part_capacity = (uint32_t)akin_min(2 * k + AKIN_RESCORE_BATCH, part_rows);
    args->work_pitch =
        akin_max(args->buckets, args->parts * (args->part_capacity + akin_min(k, part_rows)));
}

static size_t results_bytes(const akin_search_args *args) {
    return args->queries * (sizeof(akin_query_state) + args->k * sizeof(akin_hit));
}

/* Places the pass's arrays in scratch. Returns whether they fit. */
static bool place_arrays(akin_search_args *args, const akin_search_job *self, akin_arena scratch) {
    size_t queries = args->queries, pitch = args->layout.code_pitch;
    size_work(args);
    args->input =
        akin_arena_take(&scratch, queries * args->layout.dim, akin_type_size(args->input_type));
    args->exact = akin_arena_take(&scratch, queries * pitch, sizeof *args->exact);
    for (size_t i = 0; i < AKIN_COUNT(args->sides); i++) {
        akin_side *side = &args->sides[i];
        side->codes = akin_arena_take(&scratch, akin_round_up(queries, AKIN_QUERY_STEP), pitch);
        side->terms = akin_arena_take(&scratch, queries, sizeof *side->terms);
    }
    size_t groups = (size_t)args->tiles * AKIN_TILE_GROUPS, masks = masks_used(self, queries);
    args->keys = is_selective(self, queries)
                     ? NULL
                     : akin_arena_take(&scratch, queries * groups, sizeof *args->keys);
    args->masks = masks > 1 ? akin_arena_take(&scratch, masks * groups, sizeof *args->masks) : NULL;
    args->mask_of = masks > 1 ? akin_arena_take(&scratch, queries, sizeof *args->mask_of) : NULL;
    args->work = akin_arena_take(&scratch, queries * args->work_pitch, sizeof *args->work);
    /* Side by side, so that one copy brings both home. */
    args->states = akin_arena_take(&scratch, results_bytes(args), 1);
    if (args->states)
        args->hits = (akin_hit *)(void *)(args->states + queries);
    return args->states != NULL;
}

/* Gives up parts, and then queries, until the pass fits. */
static akin_status fit_pass(akin_search_args *args, const akin_search_job *self,
                            const akin_memory *memory, akin_error *err) {
    const akin_backend *backend = memory->backend;
    akin_arena scratch = memory->scratch[AKIN_ROLE_SIMILARITY];
    for (size_t queries = akin_search_width(self, backend); queries;) {
        args->queries = (uint32_t)queries;
        size_t parts = akin_min(backend->tasks / queries, args->tiles / LEAST_PART_TILES);
        for (args->parts = (uint32_t)akin_max(parts, 1); args->parts; args->parts /= 2)
            if (place_arrays(args, self, scratch))
                return AKIN_OK;
        size_t step = queries > backend->query_block ? backend->query_block : 1;
        queries = (queries - 1) / step * step;
    }
    return akin_fail(err, AKIN_LIMIT,
                     "one query with k = %u does not fit in %s of scratch; raise memory.scratch",
                     args->k, akin_text_bytes(scratch.size).text);
}

static void choose_sides(akin_search_args *args, const akin_table *table) {
    size_t segment_tiles = akin_segment_slots(&table->layout) / AKIN_TILE_ROWS;
    size_t moved_tiles = akin_min(table->moved, table->segment_count) * segment_tiles;
    args->sides[0].end_tile = args->sides[1].first_tile =
        (uint32_t)akin_min(moved_tiles, args->tiles);
    args->sides[1].end_tile = args->tiles;
    args->sides[0].centre = akin_table_centre(table, true);
    args->sides[1].centre = akin_table_centre(table, false);
    /* Kernels may read the terms of a side that has no tiles, so those must be real too. */
    for (size_t i = 0; i < AKIN_COUNT(args->sides); i++)
        if (args->sides[i].first_tile == args->sides[i].end_tile)
            args->sides[i].terms = args->sides[!i].terms;
}

/* Sends the table's segments and one mask to the back end, unless the last search left them. */
static akin_status plan_directory(akin_search_args *args, akin_search_job *self,
                                  akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_table *table = self->table;
    const akin_mask *mask = self->masks && !args->mask_of ? self->masks[0] : self->live;
    size_t slots = (size_t)args->tiles * AKIN_TILE_ROWS, mask_bytes = akin_mask_bytes(mask);
    size_t list_bytes = akin_ceil_div(slots, akin_segment_slots(&table->layout)) * sizeof(char *);
    if (table->directory_bytes < mask_bytes + list_bytes) {
        void *grown;
        size_t bytes = 2 * (mask_bytes + list_bytes);
        AKIN_TRY(akin_memory_overdraw(memory, plan->role, bytes, &grown, err));
        akin_memory_give_back(memory, table->directory, table->directory_bytes);
        table->directory = grown;
        table->directory_bytes = bytes;
        table->directory_serial = 0;
    }
    if (!args->mask_of)
        args->masks = (void *)table->directory;
    self->directory_serial = mask->serial;
    args->segments = (void *)(table->directory + mask_bytes);
    if (table->directory_serial == mask->serial)
        return AKIN_OK;

    table->directory_serial = 0; /* Until the copies have started. */
    plan->recurs = false;
    akin_plan_copy_in(plan, table->directory, mask->words, mask_bytes, false);
    akin_plan_copy_in(plan, table->directory + mask_bytes, table->segments, list_bytes, false);
    return AKIN_OK;
}

/* Several masks go in one copy, by way of `host`. */
static void plan_masks(const akin_search_args *args, const akin_search_job *self, size_t count,
                       char *host, akin_plan *plan) {
    size_t bytes = akin_mask_bytes(self->live);
    for (size_t i = 0; i < count; i++)
        memcpy(host + i * bytes, self->masks[i]->words, bytes);
    akin_plan_copy_in(plan, (void *)args->masks, host, count * bytes, false);
    akin_plan_copy_in(plan, (void *)args->mask_of, self->mask_of,
                      args->queries * sizeof *args->mask_of, false);
}

static void plan_kernel(akin_plan *plan, akin_kernel kernel, const akin_search_args *args) {
    memcpy(&akin_plan_kernel(plan, kernel)->search, args, sizeof *args);
}

/* With no rows or no queries there is nothing to run, but bad queries are refused all the same. */
static akin_status answer_nothing(akin_search_job *self, const akin_backend *backend,
                                  akin_error *err) {
    self->answered = akin_search_width(self, backend);
    self->states = calloc(self->answered + 1, sizeof *self->states);
    if (!self->states)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", self->answered);
    for (size_t query = 0; query < self->answered; query++) {
        akin_input one = akin_input_slice(&self->queries, query, 1);
        self->states[query].verdict = akin_verdict_on_host(&one);
    }
    return AKIN_OK;
}

static akin_status plan_pass(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_search_job *self = AKIN_CONTAINER(job, akin_search_job, job);
    if (self->k == 0 || self->queries.rows == 0)
        return answer_nothing(self, memory->backend, err);
    akin_search_args args;
    memset(&args, 0, sizeof args);
    args.layout = self->table->layout;
    args.tiles = self->live->tiles;
    args.k = self->k;
    args.input_type = self->queries.type;
    AKIN_TRY(fit_pass(&args, self, memory, err));
    choose_sides(&args, self->table);

    self->answered = args.queries;
    size_t masks = args.mask_of ? masks_used(self, args.queries) : 0;
    self->states = malloc(results_bytes(&args) + masks * akin_mask_bytes(self->live));
    if (!self->states)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the hits of %u queries", args.queries);
    self->hits = (akin_hit *)(void *)(self->states + args.queries);

    plan->recurs = true;
    plan->after = self->table->just_moved ? 1u << AKIN_ROLE_GENERAL : 0;
    AKIN_TRY(plan_directory(&args, self, memory, plan, err));
    if (masks)
        plan_masks(&args, self, masks, (char *)self->states + results_bytes(&args), plan);
    akin_plan_copy_in(plan, (void *)args.input, self->queries.data,
                      args.queries * akin_input_row_bytes(&self->queries), self->queries.pinned);
    for (args.side = 0; args.side < AKIN_COUNT(args.sides); args.side++) {
        if (args.sides[args.side].first_tile == args.sides[args.side].end_tile)
            continue;
        plan_kernel(plan, AKIN_ENCODE_QUERIES, &args);
        if (args.keys)
            plan_kernel(plan, AKIN_SCREEN, &args);
    }
    args.side = 0;
    if (args.keys && args.k <= args.buckets)
        plan_kernel(plan, AKIN_FIND_FLOOR, &args);
    plan_kernel(plan, AKIN_RESCORE, &args);
    akin_plan_copy_out(plan, self->states, args.states, results_bytes(&args));
    return AKIN_OK;
}

static void pass_started(akin_job *job) {
    const akin_search_job *self = AKIN_CONTAINER(job, akin_search_job, job);
    self->table->directory_serial = self->directory_serial;
    self->table->just_moved = false;
}

const akin_job_kind akin_search_kind = {
    .role = AKIN_ROLE_SIMILARITY, .plan = plan_pass, .started = pass_started};
