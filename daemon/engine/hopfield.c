/* Up to a third of scratch goes to the queries and their running sums, a sixth to the parts' sums,
 * and the rest to a slab. So any number of patterns need no more. */
#include "daemon/engine/hopfield.h"

enum {
    ATTENDING_BLOCKS = 3, /* That a multiprocessor holds. */
    MOST_PRODUCT_PARTS = 64,
    MOST_SLAB_ROWS = 1 << 17, /* Over more, float32 sums would drift. */
};

static const akin_layout *layout_of(const akin_hopfield_job *job) {
    return &job->table->layouts[job->field];
}

size_t akin_hopfield_width(const akin_hopfield_job *job, const akin_backend *backend) {
    bool in_float64 = job->precision == AKIN_FLOAT64;
    size_t values = (size_t)job->patterns->tiles * AKIN_TILE_ROWS * layout_of(job)->code_pitch;
    size_t width = akin_dense_allowance(backend, in_float64) / values;
    if (!in_float64)
        width = akin_max(width / AKIN_PRODUCT_ROWS, 1) * AKIN_PRODUCT_ROWS;
    return akin_min(akin_max(width, 1), AKIN_HOPFIELD_QUERIES);
}

static akin_status choose_queries(akin_hopfield_job *self, akin_memory *memory, akin_error *err) {
    AKIN_TRY(akin_memory_borrow(memory, AKIN_ROLE_HOPFIELD, AKIN_DENSE_SCRATCH, err));
    size_t pitch = layout_of(self)->code_pitch;
    size_t bytes = akin_dense_query_bytes(&self->queries, pitch) +
                   pitch * (sizeof(double) + sizeof(float)) + AKIN_KIB;
    size_t fitting = memory->scratch[AKIN_ROLE_HOPFIELD].size / 3 / bytes;
    self->answered = akin_min(self->queries.rows, fitting);
    return AKIN_OK;
}

/* Picks this plan's slab, of those of equal size that have at most so many rows. */
static void choose_slab(akin_hopfield_job *self, akin_hopfield_args *args, size_t most_rows,
                        const akin_backend *backend) {
    size_t allowance = akin_dense_allowance(backend, args->precision == AKIN_FLOAT64);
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

static void plan_in_float64(akin_hopfield_job *self, akin_hopfield_args *args, akin_arena scratch,
                            const akin_backend *backend, akin_plan *plan) {
    choose_slab(self, args, SIZE_MAX, backend);
    size_t parts = akin_max(ATTENDING_BLOCKS * backend->processors / args->queries.count, 1);
    parts =
        akin_min(akin_min(parts, AKIN_MOST_PARTS), most_parts(args, scratch.size, sizeof(double)));
    args->part_rows =
        (uint32_t)akin_round_up(akin_ceil_div(args->slab.count, parts), AKIN_ATTENDED_ROWS);
    args->parts = (uint32_t)akin_ceil_div(args->slab.count, args->part_rows);
    place_parts(args, sizeof(double), &scratch);
    plan_kernel(plan, AKIN_ATTEND, args);
}

/* Returns false if scratch has no room for a tile. */
static bool plan_on_tensor_cores(akin_hopfield_job *self, akin_hopfield_args *args,
                                 akin_arena scratch, const akin_backend *backend, akin_plan *plan) {
    const akin_layout *layout = layout_of(self);
    uint32_t pitch = layout->code_pitch, queries = args->queries.count;
    bool both = self->precision == AKIN_BOTH_HALVES, low = akin_needs_low_halves(layout, 1);
    args->rows_are_split = layout->type != AKIN_F16;
    akin_split_args split = {.pitch = !args->rows_are_split ? 0
                                      : low                 ? 2 * pitch
                                                            : pitch,
                             .low_at = low ? pitch : 0};
    size_t halves = both ? 2 : 1, room = scratch.size / 6 * 5 - scratch.used - AKIN_MIB;
    size_t of_row =
        (1 + queries) * sizeof(float) + (split.pitch + halves * queries) * sizeof(uint16_t);
    if (room / of_row < AKIN_TILE_ROWS)
        return false;
    choose_slab(self, args, akin_min(room / of_row, MOST_SLAB_ROWS), backend);

    uint32_t rows = args->slab.count;
    split.rows = args->slab;
    args->lengths = split.lengths = akin_arena_take(&scratch, rows, sizeof *split.lengths);
    akin_operand patterns = {NULL,
                             args->slab.fields.segments,
                             args->slab.first,
                             layout->segment_shift,
                             layout->rows_at,
                             layout->row_pitch,
                             0};
    if (args->rows_are_split) {
        split.halves = akin_arena_take(&scratch, (size_t)rows * split.pitch, sizeof *split.halves);
        patterns = (akin_operand){split.halves, .pitch = split.pitch, .low_at = split.low_at};
    }
    akin_product_args scores = {akin_operand_of_queries(&args->queries, both),
                                patterns,
                                false,
                                queries,
                                rows,
                                layout->row_pitch,
                                1,
                                pitch,
                                rows,
                                NULL};
    args->products = scores.out = akin_arena_take(&scratch, (size_t)queries * rows, sizeof(float));
    args->weights = akin_arena_take(&scratch, halves * queries * rows, sizeof *args->weights);
    akin_operand weights = {args->weights, .pitch = (uint32_t)halves * rows,
                            .low_at = both ? rows : 0};
    akin_product_args sums = {weights, patterns,          true, queries, layout->row_pitch,
                              rows,    .out_pitch = pitch};
    akin_choose_parts(&sums,
                      akin_min(MOST_PRODUCT_PARTS, most_parts(args, scratch.size, sizeof(float))),
                      backend);
    args->parts = sums.parts;
    args->part_rows = sums.part_depth;
    place_parts(args, sizeof(float), &scratch);
    sums.out = args->part_sums;

    akin_plan_kernel(plan, AKIN_SPLIT_ROWS)->split = split;
    akin_plan_kernel(plan, AKIN_MULTIPLY)->product = scores;
    plan_kernel(plan, AKIN_SOFTEN, args);
    akin_plan_kernel(plan, AKIN_MULTIPLY)->product = sums;
    return true;
}

static akin_status plan_slab(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_hopfield_job *self = AKIN_CONTAINER(job, akin_hopfield_job, job);
    const akin_layout *layout = layout_of(self);
    size_t slab = self->slabs_done;
    if (slab == 0)
        AKIN_TRY(choose_queries(self, memory, err));
    size_t queries = self->answered;
    akin_listing listing;
    plan->recurs = self->precision == AKIN_FLOAT64;
    AKIN_TRY(akin_directory_plan(self->table, self->patterns, memory, plan, &listing, err));

    akin_arena scratch = memory->scratch[plan->role];
    akin_take_args take;
    akin_dense_place_queries(&self->queries, queries, layout, 1, self->precision == AKIN_FLOAT64,
                             &scratch, &take);
    if (slab == 0)
        AKIN_TRY(akin_dense_plan_queries(&self->queries, &take, memory, plan, err));

    akin_hopfield_args args;
    memset(&args, 0, sizeof args);
    args.queries = take.queries;
    args.slab.fields.layouts = listing.fields.layouts + self->field;
    args.slab.fields.count = 1;
    args.slab.fields.segments = listing.fields.segments;
    args.slab.mask = listing.mask;
    args.beta = self->beta;
    args.precision = self->precision;
    args.dim = layout->dim;
    akin_attention *running = akin_arena_take(&scratch, 2 * queries, sizeof *running);
    args.before = slab ? running + (slab - 1) % 2 * queries : NULL;
    args.after = running + slab % 2 * queries;
    args.sums = akin_arena_take(&scratch, queries * layout->code_pitch, sizeof *args.sums);
    args.out = akin_arena_take(&scratch, queries * layout->dim, sizeof *args.out);
    args.outcomes = akin_arena_take(&scratch, queries, sizeof *args.outcomes);

    if (args.precision != AKIN_FLOAT64 &&
        !plan_on_tensor_cores(self, &args, scratch, memory->backend, plan))
        args.precision = AKIN_FLOAT64;
    if (args.precision == AKIN_FLOAT64)
        plan_in_float64(self, &args, scratch, memory->backend, plan);
    plan_kernel(plan, AKIN_MERGE_PARTS, &args);
    if (job->continues)
        return AKIN_OK;
    plan_kernel(plan, AKIN_CONCLUDE, &args);
    akin_plan_copy_out(plan, self->outcomes, args.outcomes, queries * sizeof *args.outcomes, false);
    akin_plan_copy_out(plan, self->results.data, args.out, queries * layout->dim * sizeof *args.out,
                       self->results.pinned);
    return AKIN_OK;
}

static void started(akin_job *job) {
    akin_directory_started(AKIN_CONTAINER(job, akin_hopfield_job, job)->table, job);
}

const akin_job_kind akin_hopfield_kind = {AKIN_ROLE_HOPFIELD, .plan = plan_slab,
                                          .started = started};
