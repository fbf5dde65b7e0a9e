#include "daemon/engine/search/pairs.h"

#include "daemon/engine/memory/segment_table.h"

enum {
    MOST_PAIRS = 1 << 20,
    /* The loop finds a pair's rows in the time that a processor indexes this many. */
    ROWS_FOR_A_PAIR = 8,
    LEAST_ROW_VALUES = 128,
};

static size_t room_of(const akin_memory *memory) {
    const akin_arena *scratch = &memory->own[AKIN_ROLE_SIMILARITY];
    return (scratch->size - scratch->used) / 2 - AKIN_MIB;
}

static size_t capacity_for(size_t rows) {
    size_t capacity = 2;
    while (capacity < 2 * rows)
        capacity *= 2;
    return capacity;
}

bool akin_pairs_suit_index(const akin_pairs_job *job, size_t pairs, const akin_memory *memory) {
    size_t rows = job->live->rows, in_a_job = akin_min(pairs, akin_pairs_width(job, memory));
    return rows && rows <= in_a_job * ROWS_FOR_A_PAIR * memory->backend->processors &&
           capacity_for(rows) * sizeof(uint32_t) <= akin_min(room_of(memory), AKIN_GIB);
}

size_t akin_pairs_width(const akin_pairs_job *job, const akin_memory *memory) {
    size_t values = 2 * akin_max(akin_table_pitch(job->table), LEAST_ROW_VALUES);
    size_t bytes =
        2 * (sizeof(int64_t) + sizeof(uint32_t)) + (1 + job->table->field_count) * sizeof(float);
    size_t width = akin_min(memory->backend->pass_values / values, room_of(memory) / bytes);
    /* An even count keeps the scores aligned. */
    return akin_max(akin_min(width, MOST_PAIRS) / 2, 1) * 2;
}

/* Returns where the index of the first unknown id will be. */
static const uint32_t *plan_resolving(const akin_pairs_job *self,
                                      const akin_table_on_device *on_device, uint32_t *slots,
                                      akin_arena *scratch, akin_plan *plan) {
    akin_resolve_args args = {
        .layout = self->table->layout,
        .segments = on_device->fields.segments,
        .mask = on_device->mask,
        .tiles = self->live->tiles,
        .seed = self->seed,
        .capacity = (uint32_t)capacity_for(self->live->rows),
        .count = (uint32_t)(2 * self->count),
        .slots = slots,
    };
    args.entries = akin_arena_take(scratch, (size_t)args.capacity + 1, sizeof *args.entries);
    args.ids = akin_arena_take(scratch, args.count, sizeof *args.ids);
    akin_plan_copy(plan, akin_on_device(args.ids), self->ids.values, args.count * sizeof *args.ids);
    akin_plan_kernel(plan, AKIN_CLEAR_INDEX)->resolve = args;
    akin_plan_kernel(plan, AKIN_INDEX_IDS)->resolve = args;
    akin_plan_kernel(plan, AKIN_RESOLVE_IDS)->resolve = args;
    return args.entries + args.capacity;
}

static akin_status plan_pairs(akin_job *job, akin_memory *memory, akin_plan *plan,
                              akin_error *err) {
    akin_pairs_job *self = AKIN_CONTAINER(job, akin_pairs_job, job);
    akin_arena scratch = memory->scratch[plan->role];
    size_t fields = self->table->field_count, bytes = self->count * sizeof(float);
    akin_table_on_device on_device;
    AKIN_TRY(akin_segment_table_plan(self->table, self->live, memory, plan, &on_device, err));

    uint32_t *slots = akin_arena_take(&scratch, 2 * self->count, sizeof *slots);
    const uint32_t *unknown = NULL;
    self->unknown = AKIN_NO_SLOT;
    if (self->slots)
        akin_plan_copy(plan, akin_on_device(slots), akin_on_host(self->slots),
                       2 * self->count * sizeof *slots);
    else
        unknown = plan_resolving(self, &on_device, slots, &scratch, plan);

    akin_pairs_args *args = &akin_plan_kernel(plan, AKIN_SCORE_PAIRS)->pairs;
    *args = (akin_pairs_args){on_device.fields, self->metric, self->table->weighted,
                              .count = (uint32_t)self->count, .slots = slots};
    memcpy(args->weights, self->weights, fields * sizeof *self->weights);
    args->scores = akin_arena_take(&scratch, bytes, 1);
    if (unknown)
        akin_plan_copy(plan, akin_on_host(&self->unknown), akin_on_device(unknown),
                       sizeof self->unknown);
    akin_plan_copy(plan, self->scores, akin_on_device(args->scores), bytes);
    if (self->field_scores.handle) {
        args->field_scores = akin_arena_take(&scratch, fields, bytes);
        akin_plan_copy(plan, self->field_scores, akin_on_device(args->field_scores),
                       fields * bytes);
    }
    return AKIN_OK;
}

static void started(akin_job *job) {
    akin_segment_table_started(AKIN_CONTAINER(job, akin_pairs_job, job)->table, job);
}

const akin_job_kind akin_pairs_kind = {AKIN_ROLE_SIMILARITY, .plan = plan_pairs,
                                       .started = started};
