#include "daemon/engine/memory/rows.h"

akin_row_planner akin_row_planner_for(const akin_table *table, akin_memory *memory,
                                      akin_plan *plan) {
    return (akin_row_planner){table, plan, memory->scratch[plan->role], memory->places};
}

static void *send(akin_row_planner *p, akin_buffer_ref from, size_t bytes) {
    void *to = akin_arena_take(&p->scratch, bytes, 1);
    akin_plan_copy(p->plan, akin_on_device(to), from, bytes);
    return to;
}

const akin_place *akin_send_places(akin_row_planner *p, const uint32_t *slots, size_t first,
                                   size_t count) {
    akin_place *places = p->places;
    p->places += count;
    for (size_t i = 0; i < count; i++)
        places[i] = akin_locate(&p->table->layout, p->table->segments,
                                slots ? slots[i] : (uint32_t)(first + i));
    return send(p, akin_on_host(places), count * sizeof *places);
}

static akin_status plan_store(akin_job *job, akin_memory *memory, akin_plan *plan,
                              akin_error *err) {
    const akin_store_job *self = AKIN_CONTAINER(job, akin_store_job, job);
    akin_table *table = self->table;
    size_t rows = self->input.rows, last = self->slots[rows - 1];
    AKIN_TRY(akin_table_grow(table, memory, last + 1, &job->continues, err));
    if (job->continues)
        return AKIN_OK;
    table->used = akin_max(table->used, last + 1);

    akin_row_planner p = akin_row_planner_for(table, memory, plan);
    const akin_place *places = akin_send_places(&p, self->slots, 0, rows);
    size_t validation_bytes = table->field_count * rows * sizeof *self->validations;
    uint32_t *validations = akin_arena_take(&p.scratch, validation_bytes, 1);
    for (size_t field = 0; field < table->field_count; field++) {
        const akin_input *input = &self->input.of[field];
        const uint8_t *present = self->input.present[field];
        akin_store_args args = {table->layouts[field], places, (uint32_t)rows, input->type,
                                .validations = validations + field * rows};
        if (input->dim)
            args.input = send(&p, input->values, rows * akin_input_row_bytes(input));
        args.present = present ? send(&p, akin_on_host(present), rows) : NULL;
        akin_plan_kernel(plan, AKIN_STORE_ROWS)->store = args;
    }
    akin_plan_copy(plan, akin_on_host(self->validations), akin_on_device(validations),
                   validation_bytes);
    return AKIN_OK;
}

const akin_job_kind akin_store_kind = {.role = AKIN_ROLE_UPLOAD, .plan = plan_store};

static akin_status plan_fetch(akin_job *job, akin_memory *memory, akin_plan *plan,
                              akin_error *err) {
    (void)err;
    const akin_fetch_job *self = AKIN_CONTAINER(job, akin_fetch_job, job);
    const akin_table *table = self->table;
    size_t pitch = akin_stored_bytes(table);
    akin_row_planner p = akin_row_planner_for(table, memory, plan);
    const akin_place *places = akin_send_places(&p, self->slots, 0, self->count);
    uint8_t *output = akin_arena_take(&p.scratch, self->count, pitch), *values = output;
    for (size_t field = 0; field < table->field_count; field++) {
        const akin_layout *layout = &table->layouts[field];
        size_t bytes = layout->dim * akin_type_size(layout->type);
        akin_plan_kernel(plan, AKIN_FETCH_ROWS)->fetch = (akin_fetch_args){
            .layout = *layout,
            .places = places,
            .count = (uint32_t)self->count,
            .bytes = (uint32_t)bytes,
            .pitch = (uint32_t)pitch,
            .output = values,
            .present = table->weighted ? output + pitch - table->field_count + field : NULL,
        };
        values += bytes;
    }
    akin_plan_copy(plan, akin_on_host(self->output), akin_on_device(output), self->count * pitch);
    return AKIN_OK;
}

const akin_job_kind akin_fetch_kind = {.role = AKIN_ROLE_DOWNLOAD, .plan = plan_fetch};

/* The values were validated when they were first stored, so the validations are not read. */
static akin_status plan_copy(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)err;
    const akin_copy_job *self = AKIN_CONTAINER(job, akin_copy_job, job);
    uint32_t count = (uint32_t)self->count;
    akin_row_planner p = akin_row_planner_for(self->table, memory, plan);
    const akin_place *from = akin_send_places(&p, self->from, 0, count);
    const akin_place *to = akin_send_places(&p, self->to, 0, count);
    const uint8_t *present =
        send(&p, akin_on_host(self->present), self->table->field_count * self->count);
    uint32_t *validations = akin_arena_take(&p.scratch, count, sizeof *validations);
    for (size_t field = 0; field < self->table->field_count; field++) {
        if (!(self->fields >> field & 1))
            continue;
        const akin_layout *layout = &self->table->layouts[field];
        uint32_t bytes = (uint32_t)(layout->dim * akin_type_size(layout->type));
        uint8_t *values = akin_arena_take(&p.scratch, count, bytes);
        akin_plan_kernel(plan, AKIN_FETCH_ROWS)->fetch =
            (akin_fetch_args){*layout, from, count, bytes, .pitch = bytes, .output = values};
        akin_plan_kernel(plan, AKIN_STORE_ROWS)->store =
            (akin_store_args){*layout,
                              to,
                              count,
                              layout->type,
                              .input = values,
                              .present = present + field * count,
                              .validations = validations};
    }
    return AKIN_OK;
}

const akin_job_kind akin_copy_kind = {.role = AKIN_ROLE_UPLOAD, .plan = plan_copy};

void akin_plan_average(akin_row_planner *p, const akin_sample *sample, bool newer) {
    const akin_place *places = akin_send_places(p, sample->slots, 0, sample->count);
    for (size_t field = 0; field < p->table->field_count; field++)
        akin_plan_kernel(p->plan, AKIN_AVERAGE_ROWS)->average = (akin_average_args){
            .layout = p->table->layouts[field],
            .sample = places,
            .count = (uint32_t)sample->count,
            .centre = akin_table_centre(p->table, field, newer),
        };
}

void akin_plan_codes(const akin_row_planner *p, akin_encode_args args, bool newer) {
    for (size_t field = 0; field < p->table->field_count; field++) {
        args.layout = p->table->layouts[field];
        args.basis = akin_table_basis(p->table, field, newer);
        akin_plan_kernel(p->plan, AKIN_ENCODE_ROWS)->encode = args;
        args.ordinals = NULL;
    }
}

static bool takes_sample(const akin_table *table) {
    return !table->centred && akin_table_has_room_for_codes(table);
}

/* Takes the centre, and encodes any rows that the table had while it was too small for codes. */
static void plan_first_codes(akin_row_planner *p, const akin_sample *sample) {
    akin_plan_average(p, sample, true);
    akin_encode_args earlier = {.count = (uint32_t)akin_min(p->table->used, AKIN_TILE_ROWS)};
    earlier.places = akin_send_places(p, NULL, 0, earlier.count);
    akin_plan_codes(p, earlier, true);
}

/* The slots are masked until the job is done, so searches wait only for a table's first codes. */
static akin_status plan_encode(akin_job *job, akin_memory *memory, akin_plan *plan,
                               akin_error *err) {
    (void)err;
    akin_encode_job *self = AKIN_CONTAINER(job, akin_encode_job, job);
    const akin_table *table = self->table;
    akin_row_planner p = akin_row_planner_for(table, memory, plan);
    if (takes_sample(table))
        plan_first_codes(&p, self->sample);
    /* In the middle of a move, the slots may lie on both sides of it. Each run gets a plan. */
    size_t first = self->planned, end = first;
    bool newer = akin_table_has_moved(table, self->slots[first]);
    while (end < self->count && akin_table_has_moved(table, self->slots[end]) == newer)
        end++;
    self->planned = end;
    job->continues = end < self->count;
    size_t count = end - first;
    akin_encode_args args = {.count = (uint32_t)count,
                             .only_labels = !akin_table_has_room_for_codes(table)};
    args.places = akin_send_places(&p, self->slots + first, 0, count);
    args.ordinals = send(&p, akin_on_host(self->ordinals + first), count * sizeof *self->ordinals);
    args.ids = send(&p, akin_on_host(self->ids + first), count * sizeof *self->ids);
    akin_plan_codes(&p, args, newer);
    return AKIN_OK;
}

static void encode_started(akin_job *job) {
    akin_encode_job *self = AKIN_CONTAINER(job, akin_encode_job, job);
    if (takes_sample(self->table))
        self->took_sample = self->table->centred = self->table->just_moved = true;
}

const akin_job_kind akin_encode_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_encode, .started = encode_started};

static akin_status plan_add_codes(akin_job *job, akin_memory *memory, akin_plan *plan,
                                  akin_error *err) {
    akin_table *table = AKIN_CONTAINER(job, akin_add_codes_job, job)->table;
    if (table->centred || !table->used ||
        !akin_memory_has_room(memory, table->layout.segment_bytes))
        return AKIN_OK;
    AKIN_TRY(akin_table_grow_to_tile(table, memory, plan->role, err));
    /* Slots without a live row may be in the sample, since any centre gives the same answers. */
    akin_sample sample = {.count = akin_min(table->used, AKIN_TILE_ROWS)};
    for (uint32_t slot = 0; slot < sample.count; slot++)
        sample.slots[slot] = slot;
    akin_row_planner p = akin_row_planner_for(table, memory, plan);
    plan_first_codes(&p, &sample);
    return AKIN_OK;
}

static void add_codes_started(akin_job *job) {
    akin_table *table = AKIN_CONTAINER(job, akin_add_codes_job, job)->table;
    table->centred = table->just_moved = true;
}

const akin_job_kind akin_add_codes_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_add_codes, .started = add_codes_started};
