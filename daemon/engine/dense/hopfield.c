/* Up to a third of scratch goes to the queries and their running sums, a sixth to the parts' sums,
 * and the rest to a slab. So any number of patterns need no more.
 *
 * Copies do not overlap the products, because on an H200 that gains under 2%. */
#include "daemon/engine/dense/hopfield.h"

#include "daemon/engine/memory/segments.h"

enum {
    MOST_PRODUCT_PARTS = 64,
    /* Over more rows, float32 sums would drift. */
    MOST_SLAB_ROWS = 1 << 17,
    MOST_FLOAT32_PART_ROWS = 2048,
};

static const akin_layout *layout_of(const akin_hopfield_job *job) {
    return &job->table->layouts[job->field];
}

size_t akin_hopfield_width(const akin_hopfield_job *job, const akin_backend *backend) {
    bool on_tensor_cores = akin_is_on_tensor_cores(job->precision);
    size_t values = (size_t)job->patterns->tiles * AKIN_TILE_ROWS * layout_of(job)->code_pitch;
    size_t width = akin_dense_allowance(backend, !on_tensor_cores) / values;
    size_t block = akin_min(4 * backend->query_block, AKIN_PRODUCT_ROWS);
    if (on_tensor_cores)
        width = akin_max(width / block, 1) * block;
    return akin_min(akin_max(width, 1), AKIN_HOPFIELD_QUERIES);
}

static akin_status choose_queries(akin_hopfield_job *self, akin_memory *memory, akin_error *err) {
    AKIN_TRY(akin_memory_borrow(memory, AKIN_ROLE_HOPFIELD, AKIN_LEAST_SCRATCH, AKIN_DENSE_SCRATCH,
                                err));
    size_t pitch = layout_of(self)->code_pitch;
    size_t bytes = akin_dense_query_bytes(&self->queries, pitch) +
                   pitch * (sizeof(double) + sizeof(float)) + AKIN_KIB;
    size_t fitting = memory->scratch[AKIN_ROLE_HOPFIELD].size / 3 / bytes;
    self->answered = akin_min(self->queries.rows, fitting);
    return AKIN_OK;
}

/* Picks this plan's slab. The patterns are cut into slabs of equal size, up to the given number of
 * rows. */
static void choose_slab(akin_hopfield_job *self, akin_hopfield_args *args, size_t most_rows,
                        const akin_backend *backend) {
    size_t allowance = akin_dense_allowance(backend, !akin_is_on_tensor_cores(args->precision));
    most_rows = akin_min(most_rows, allowance / args->queries.count / args->queries.pitch);
    size_t tiles = self->patterns->tiles;
    size_t slabs = akin_ceil_div(tiles, akin_max(most_rows / AKIN_TILE_ROWS, 1));
    size_t first = self->slabs_done * tiles / slabs, end = (self->slabs_done + 1) * tiles / slabs;
    args->slab.first = (uint32_t)(first * AKIN_TILE_ROWS);
    args->slab.count = (uint32_t)((end - first) * AKIN_TILE_ROWS);
    self->job.continues = ++self->slabs_done < slabs;
}

static size_t most_parts(const akin_hopfield_args *args, size_t scratch, size_t value_bytes) {
    size_t bytes =
        args->queries.count * (args->queries.pitch * value_bytes + sizeof(akin_attention));
    return akin_max(scratch / 6 / bytes, 1);
}

static void place_parts(akin_hopfield_args *args, size_t value_bytes, akin_arena *scratch) {
    size_t count = (size_t)args->parts * args->queries.count;
    args->of_parts = akin_arena_take(scratch, count, sizeof *args->of_parts);
    args->part_sums = akin_arena_take(scratch, count * args->queries.pitch, value_bytes);
}

static void plan_kernel(akin_plan *plan, akin_kernel kernel, const akin_hopfield_args *args) {
    memcpy(&akin_plan_kernel(plan, kernel)->hopfield, args, sizeof *args);
}

static void plan_attending(akin_hopfield_job *self, akin_hopfield_args *args, akin_arena scratch,
                           const akin_backend *backend, akin_plan *plan) {
    bool in_float32 = args->precision == AKIN_FLOAT32;
    size_t blocks =
        (in_float32 ? AKIN_FLOAT32_BLOCKS : AKIN_ATTENDING_BLOCKS) * backend->processors;
    size_t parts =
        akin_min(akin_max(blocks / args->queries.count, 1),
                 akin_min(AKIN_MOST_PARTS, most_parts(args, scratch.size, sizeof(double))));
    choose_slab(self, args, in_float32 ? parts * MOST_FLOAT32_PART_ROWS : SIZE_MAX, backend);
    args->part_rows =
        (uint32_t)akin_round_up(akin_ceil_div(args->slab.count, parts), AKIN_ATTENDED_ROWS);
    args->parts = (uint32_t)akin_ceil_div(args->slab.count, args->part_rows);
    place_parts(args, sizeof(double), &scratch);
    plan_kernel(plan, AKIN_ATTEND, args);
}

static akin_operand place_patterns(const akin_layout *layout, akin_split_args *split,
                                   akin_arena *scratch) {
    size_t rows = split->rows.count;
    split->lengths = akin_arena_take(scratch, rows, sizeof *split->lengths);
    if (!split->pitch)
        return (akin_operand){NULL,
                              split->rows.fields.segments,
                              split->rows.first,
                              layout->segment_shift,
                              layout->rows_at,
                              layout->row_pitch,
                              0};
    split->halves = akin_arena_take(scratch, rows * split->pitch, sizeof *split->halves);
    return (akin_operand){split->halves, .pitch = split->pitch, .low_at = split->low_at};
}

/* Returns false if scratch has no room for a tile. */
static bool plan_on_tensor_cores(akin_hopfield_job *self, akin_hopfield_args *args,
                                 akin_arena scratch, const akin_backend *backend, akin_plan *plan) {
    const akin_layout *layout = layout_of(self);
    uint32_t pitch = layout->code_pitch, queries = args->queries.count;
    bool both = self->precision == AKIN_BOTH_HALVES;
    akin_split_args split = {.low_at = akin_needs_low_halves(layout, 1) ? pitch : 0};
    split.pitch = layout->type == AKIN_F16 ? 0 : pitch + split.low_at;
    size_t halves = both ? 2 : 1, room = scratch.size / 6 * 5 - scratch.used - AKIN_MIB;
    size_t of_tile =
        queries * sizeof(akin_tile_weights) +
        AKIN_TILE_ROWS * (sizeof(float) + (split.pitch + halves * queries) * sizeof(uint16_t));
    if (room < of_tile)
        return false;
    choose_slab(self, args, akin_min(room / of_tile * AKIN_TILE_ROWS, MOST_SLAB_ROWS), backend);

    uint32_t rows = args->slab.count;
    split.rows = args->slab;
    akin_operand patterns = place_patterns(layout, &split, &scratch);
    akin_softmax_epilogue *how = &args->softmax;
    *how = (akin_softmax_epilogue){self->beta,
                                   args->queries.facts,
                                   split.lengths,
                                   split.pitch != 0,
                                   .pitch = (uint32_t)halves * rows,
                                   .low_at = both ? rows : 0};
    how->weights = akin_arena_take(&scratch, (size_t)queries * how->pitch, sizeof *how->weights);
    how->tiles =
        akin_arena_take(&scratch, (size_t)queries * rows / AKIN_TILE_ROWS, sizeof *how->tiles);
    akin_product_args weights = {
        .a = akin_operand_of_queries(&args->queries, both),
        .b = patterns,
        .rows = queries,
        .columns = rows,
        .depth = layout->row_pitch,
        .parts = 1,
        .part_depth = pitch,
        .softmax = *how,
    };
    akin_product_args sums = {
        .a = {how->weights, .pitch = how->pitch, .low_at = how->low_at},
        .b = patterns,
        .b_runs_down = true,
        .rows = queries,
        .columns = layout->row_pitch,
        .depth = rows,
        .out_pitch = pitch,
    };
    akin_choose_parts(&sums,
                      akin_min(MOST_PRODUCT_PARTS, most_parts(args, scratch.size, sizeof(float))),
                      AKIN_TILE_ROWS, backend);
    args->parts = sums.parts;
    args->part_rows = sums.part_depth;
    place_parts(args, sizeof(float), &scratch);
    sums.out = args->part_sums;

    akin_plan_kernel(plan, AKIN_SPLIT_ROWS)->split = split;
    akin_plan_kernel(plan, AKIN_MULTIPLY)->product = weights;
    plan_kernel(plan, AKIN_ALIGN_WEIGHTS, args);
    akin_plan_kernel(plan, AKIN_MULTIPLY)->product = sums;
    return true;
}

static akin_status plan_slab(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_hopfield_job *self = AKIN_CONTAINER(job, akin_hopfield_job, job);
    const akin_layout *layout = layout_of(self);
    size_t slab = self->slabs_done;
    AKIN_TRY(akin_table_grow_to_tile(self->table, memory, plan->role, err));
    if (slab == 0)
        AKIN_TRY(choose_queries(self, memory, err));
    size_t queries = self->answered;
    akin_table_on_device on_device;
    bool on_tensor_cores = akin_is_on_tensor_cores(self->precision);
    plan->recurs = !on_tensor_cores;
    AKIN_TRY(akin_segment_table_plan(self->table, self->patterns, memory, plan, &on_device, err));

    akin_arena scratch = memory->scratch[plan->role];
    akin_take_args take;
    akin_dense_place_queries(&self->queries, queries, layout, 1, !on_tensor_cores, &scratch, &take);
    if (slab == 0)
        AKIN_TRY(akin_dense_plan_queries(&self->queries, &take, memory, plan, err));

    akin_hopfield_args args;
    memset(&args, 0, sizeof args);
    args.queries = take.queries;
    args.slab.fields.layouts = on_device.fields.layouts + self->field;
    args.slab.fields.count = 1;
    args.slab.fields.segments = on_device.fields.segments;
    args.slab.mask = on_device.mask;
    args.beta = self->beta;
    args.precision = self->precision;
    args.dim = layout->dim;
    akin_attention *running = akin_arena_take(&scratch, 2 * queries, sizeof *running);
    args.before = slab ? running + (slab - 1) % 2 * queries : NULL;
    args.after = running + slab % 2 * queries;
    args.sums = akin_arena_take(&scratch, queries * layout->code_pitch, sizeof *args.sums);
    args.out = akin_arena_take(&scratch, queries * layout->dim, sizeof *args.out);
    args.outcomes = akin_arena_take(&scratch, queries, sizeof *args.outcomes);
    if (slab == 0 && self->sample)
        akin_plan_sample(self->sample, args.slab.fields, self->patterns, &scratch, plan);

    if (on_tensor_cores && !plan_on_tensor_cores(self, &args, scratch, memory->backend, plan))
        args.precision = AKIN_FLOAT64;
    if (!akin_is_on_tensor_cores(args.precision))
        plan_attending(self, &args, scratch, memory->backend, plan);
    plan_kernel(plan, AKIN_MERGE_PARTS, &args);
    if (job->continues)
        return AKIN_OK;
    plan_kernel(plan, AKIN_CONCLUDE, &args);
    akin_plan_copy(plan, akin_on_host(self->outcomes), akin_on_device(args.outcomes),
                   queries * sizeof *args.outcomes);
    akin_plan_copy(plan, self->results, akin_on_device(args.out),
                   queries * layout->dim * sizeof *args.out);
    return AKIN_OK;
}

static void started(akin_job *job) {
    akin_segment_table_started(AKIN_CONTAINER(job, akin_hopfield_job, job)->table, job);
}

const akin_job_kind akin_hopfield_kind = {AKIN_ROLE_HOPFIELD, .plan = plan_slab,
                                          .started = started};
