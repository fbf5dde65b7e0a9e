#include "daemon/engine/dense/matrix.h"

enum { MOST_PARTS = 32, OCTETS = 32, MANY_SCORES = 1 << 17 };
/* Each of these is about a millisecond of copying: to a card, and on the CPU. */
#define MOST_INPUT_BYTES (48 * AKIN_MIB)
#define MOST_CPU_INPUT_BYTES (4 * AKIN_MIB)

static size_t pitch_of(const akin_matrix_job *job) {
    return akin_pitch_of(job->table, job->first_field, job->field_count);
}

akin_matrix_extent akin_matrix_shape(const akin_matrix_job *job, akin_matrix_extent left,
                                     size_t most_scores, const akin_backend *backend) {
    size_t pitch = pitch_of(job);
    size_t in_float64 = akin_min(akin_dense_allowance(backend, true) / pitch, most_scores);
    size_t scores = akin_min(akin_dense_allowance(backend, job->normalisers) / pitch, most_scores);
    if (left.rows > in_float64 && left.rows > scores / 4)
        return (akin_matrix_extent){1, akin_max(in_float64 / 2, 1) * 2};
    size_t queries = akin_min(akin_min(left.queries, AKIN_MATRIX_QUERIES), scores / left.rows);
    size_t row_bytes = akin_max(akin_vectors_row_bytes(&job->queries), 1);
    size_t input_bytes = backend->uses_main_memory ? MOST_CPU_INPUT_BYTES : MOST_INPUT_BYTES;
    queries = akin_min(queries, input_bytes / row_bytes);
    return (akin_matrix_extent){akin_max(queries, 1), left.rows};
}

/* Chooses a size that gives enough pieces to keep the back end busy, and enough rows in each to
 * keep a block's threads busy. */
static uint32_t piece_for(const akin_matrix_args *args) {
    if (args->products || (size_t)args->queries.count * args->rows.count >= MANY_SCORES)
        return AKIN_MATRIX_PIECE;
    return (uint32_t)akin_ceil_div(OCTETS, args->rows.fields.count);
}

/* Cuts args->rows down to a slab that fits, and multiplies it. */
static void plan_product(const akin_matrix_job *self, akin_matrix_args *args, akin_arena scratch,
                         const akin_backend *backend, akin_plan *plan) {
    uint32_t pitch = args->queries.pitch, queries = args->queries.count;
    bool low = akin_needs_low_halves(&self->table->layouts[self->first_field], self->field_count);
    akin_split_args split = {.pitch = low ? 2 * pitch : pitch, .low_at = low ? pitch : 0};
    size_t room = scratch.size - scratch.used - AKIN_MIB, of_part = queries * sizeof(float);
    size_t of_row = split.pitch * sizeof *split.halves + sizeof *split.lengths;
    size_t rows = akin_min(args->rows.count, room / (of_row + of_part)), even = rows + rows % 2;
    args->rows.count = (uint32_t)rows;
    split.rows = args->rows;
    args->lengths = split.lengths = akin_arena_take(&scratch, rows, sizeof *split.lengths);
    split.halves = akin_arena_take(&scratch, rows * split.pitch, sizeof *split.halves);

    akin_product_args product = {
        .a = akin_operand_of_queries(&args->queries, true),
        .b = {split.halves, .pitch = split.pitch, .low_at = split.low_at},
        .rows = queries,
        .columns = (uint32_t)rows,
        .depth = pitch,
        .out_pitch = (uint32_t)even,
    };
    akin_choose_parts(&product, akin_min(MOST_PARTS, (room - rows * of_row) / (even * of_part)),
                      AKIN_PRODUCT_DEPTH, backend);
    args->products = product.out = akin_arena_take(&scratch, product.parts * even, of_part);
    args->parts = product.parts;
    args->part_depth = product.part_depth;
    args->product_pitch = product.out_pitch;
    akin_plan_kernel(plan, AKIN_SPLIT_ROWS)->split = split;
    akin_plan_kernel(plan, AKIN_MULTIPLY)->product = product;
}

/* Takes as many queries as leave two fifths of scratch for the slab. */
static akin_status choose_queries(akin_matrix_job *self, akin_memory *memory, akin_role role,
                                  akin_error *err) {
    if (role != AKIN_ROLE_SIMILARITY)
        AKIN_TRY(akin_memory_borrow(memory, role, AKIN_LEAST_SCRATCH, AKIN_DENSE_SCRATCH, err));
    const akin_arena *scratch = &memory->scratch[role];
    size_t room = (scratch->size - scratch->used) / 5 * 3;
    size_t bytes = akin_dense_query_bytes(&self->queries, pitch_of(self)) +
                   self->rows * sizeof(float) + sizeof(akin_normaliser);
    room -= akin_min(room, self->slots ? self->rows * sizeof *self->slots : 0);
    self->answered = akin_min(self->queries.rows, room / bytes);
    if (self->answered > 1 && self->answered < self->queries.rows)
        self->answered -= self->answered % 2; /* An even count keeps the scores aligned. */
    if (self->answered)
        return AKIN_OK;
    return akin_fail(err, AKIN_LIMIT, "one query does not fit in scratch; raise memory.scratch");
}

static akin_status plan_slab(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_matrix_job *self = AKIN_CONTAINER(job, akin_matrix_job, job);
    size_t done = self->rows_done;
    if (done == 0)
        AKIN_TRY(choose_queries(self, memory, plan->role, err));
    size_t queries = self->answered;
    bool in_float64 = self->normalisers || akin_suits_float64(queries, self->rows, pitch_of(self));
    akin_table_on_device on_device;
    plan->recurs = true;
    AKIN_TRY(akin_segment_table_plan(self->table, self->mask, memory, plan, &on_device, err));

    akin_arena scratch = memory->scratch[plan->role];
    akin_take_args take;
    akin_dense_place_queries(&self->queries, queries, &self->table->layouts[self->first_field],
                             self->field_count, in_float64, &scratch, &take);
    float *scores = akin_arena_take(&scratch, queries * self->rows, sizeof *scores);
    uint32_t *slots = self->slots ? akin_arena_take(&scratch, self->rows, sizeof *slots) : NULL;
    akin_normaliser *by = self->normalisers ? akin_arena_take(&scratch, queries, sizeof *by) : NULL;
    if (done == 0 && slots)
        akin_plan_copy(plan, akin_on_device(slots), akin_on_host(self->slots),
                       self->rows * sizeof *slots);
    if (done == 0 && by)
        akin_plan_copy(plan, akin_on_device(by), akin_on_host(self->normalisers),
                       queries * sizeof *by);
    if (done == 0)
        AKIN_TRY(akin_dense_plan_queries(&self->queries, &take, memory, plan, err));

    akin_matrix_args args;
    memset(&args, 0, sizeof args);
    args.queries = take.queries;
    args.rows.fields.layouts = on_device.fields.layouts + self->first_field;
    args.rows.fields.count = (uint32_t)self->field_count;
    args.rows.fields.segments = on_device.fields.segments;
    args.rows.first = (uint32_t)(self->first_slot + done);
    args.rows.count = (uint32_t)(self->rows - done);
    args.rows.slots = slots ? slots + done : NULL;
    args.metric = self->metric;
    args.normalisers = by;
    args.beta = self->beta;
    args.logarithms = self->logarithms;
    args.out = scores + done;
    args.out_pitch = (uint32_t)self->rows;
    if (!in_float64)
        plan_product(self, &args, scratch, memory->backend, plan);
    args.piece = piece_for(&args);
    memcpy(&akin_plan_kernel(plan, AKIN_FINISH_MATRIX)->matrix, &args, sizeof args);

    self->rows_done += args.rows.count;
    job->continues = self->rows_done < self->rows;
    if (job->continues)
        return AKIN_OK;
    akin_plan_copy(plan, akin_on_host(self->facts), akin_on_device(take.queries.facts),
                   queries * sizeof *self->facts);
    akin_plan_copy(plan, self->scores, akin_on_device(scores),
                   queries * self->rows * sizeof *scores);
    return AKIN_OK;
}

static void started(akin_job *job) {
    akin_segment_table_started(AKIN_CONTAINER(job, akin_matrix_job, job)->table, job);
}

const akin_job_kind akin_matrix_kind = {AKIN_ROLE_SIMILARITY, .plan = plan_slab,
                                        .started = started};
const akin_job_kind akin_fuse_kind = {AKIN_ROLE_EMBEDDING, .plan = plan_slab, .started = started};
const akin_job_kind akin_attention_kind = {AKIN_ROLE_HOPFIELD, .plan = plan_slab,
                                           .started = started};
