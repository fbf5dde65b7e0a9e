#include "daemon/engine/ingest.h"

static akin_place place_of(const akin_table *table, size_t slot) {
    return akin_locate(&table->layout, table->segments, (uint32_t)slot);
}

static akin_status plan_store(akin_job *job, akin_memory *memory, akin_plan *plan,
                              akin_error *err) {
    const akin_store_job *self = AKIN_CONTAINER(job, akin_store_job, job);
    akin_table *table = self->table;
    size_t rows = self->input.rows, bytes = rows * akin_input_row_bytes(&self->input);
    size_t segment = self->first_slot >> table->layout.segment_shift;
    AKIN_TRY(akin_table_grow(table, memory, segment + 1, err));
    table->used = akin_max(table->used, self->first_slot + rows);

    akin_arena scratch = memory->scratch[plan->role];
    void *input = akin_arena_take(&scratch, bytes, 1);
    uint32_t *verdicts = akin_arena_take(&scratch, rows, sizeof *verdicts);
    akin_plan_copy_in(plan, input, self->input.data, bytes, self->input.pinned);
    akin_plan_kernel(plan, AKIN_STORE_ROWS)->store = (akin_store_args){
        .layout = table->layout,
        .first = place_of(table, self->first_slot),
        .count = (uint32_t)rows,
        .input_type = self->input.type,
        .input = input,
        .verdicts = verdicts,
    };
    akin_plan_copy_out(plan, self->verdicts, verdicts, rows * sizeof *verdicts);
    return AKIN_OK;
}

const akin_job_kind akin_store_kind = {.role = AKIN_ROLE_UPLOAD, .plan = plan_store};

static void plan_average(const akin_table *table, akin_sample *sample, bool newer,
                         const akin_memory *memory, akin_plan *plan) {
    for (size_t i = 0; i < sample->count; i++)
        sample->places[i] = place_of(table, sample->slots[i]);
    akin_arena scratch = memory->scratch[plan->role];
    akin_place *places = akin_arena_take(&scratch, sample->count, sizeof *places);
    akin_plan_copy_in(plan, places, sample->places, sample->count * sizeof *places, false);
    akin_plan_kernel(plan, AKIN_AVERAGE_ROWS)->average = (akin_average_args){
        .layout = table->layout,
        .sample = places,
        .count = (uint32_t)sample->count,
        .centre = akin_table_centre(table, newer),
    };
}

static void plan_codes(const akin_table *table, size_t first_slot, size_t count, bool newer,
                       uint32_t first_rank, akin_plan *plan) {
    akin_plan_kernel(plan, AKIN_ENCODE_ROWS)->encode = (akin_encode_args){
        .layout = table->layout,
        .first = place_of(table, first_slot),
        .count = (uint32_t)count,
        .centre = akin_table_centre(table, newer),
        .first_rank = first_rank,
    };
}

/* No search waits for this: the slots are masked until the job is done. */
static akin_status plan_encode(akin_job *job, akin_memory *memory, akin_plan *plan,
                               akin_error *err) {
    (void)err;
    const akin_encode_job *self = AKIN_CONTAINER(job, akin_encode_job, job);
    const akin_table *table = self->table;
    if (!table->centred)
        plan_average(table, self->sample, true, memory, plan);
    bool newer = self->first_slot >> table->layout.segment_shift < table->moved;
    plan_codes(table, self->first_slot, self->count, newer, self->first_rank, plan);
    return AKIN_OK;
}

static void encode_started(akin_job *job) {
    AKIN_CONTAINER(job, akin_encode_job, job)->table->centred = true;
}

const akin_job_kind akin_encode_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_encode, .started = encode_started};

static akin_status plan_move(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)err;
    akin_move_job *self = AKIN_CONTAINER(job, akin_move_job, job);
    akin_table *table = self->table;
    size_t slots = akin_segment_slots(&table->layout);
    /* A running search may be reading the codes that are about to change. */
    plan->after = 1u << AKIN_ROLE_SIMILARITY;
    self->arrived = table->moved != SIZE_MAX && table->moved * slots >= table->used;
    if (self->arrived)
        table->moved = SIZE_MAX;
    else if (table->moved == SIZE_MAX)
        plan_average(table, self->sample, false, memory, plan);
    else
        plan_codes(table, table->moved * slots, akin_min(slots, table->used - table->moved * slots),
                   true, AKIN_KEEP_RANKS, plan);
    return AKIN_OK;
}

static void move_started(akin_job *job) {
    akin_table *table = AKIN_CONTAINER(job, akin_move_job, job)->table;
    if (table->moved == SIZE_MAX) {
        table->newer ^= 1;
        table->moved = 0;
    } else {
        table->moved++;
    }
    table->just_moved = true;
}

const akin_job_kind akin_move_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_move, .started = move_started};
