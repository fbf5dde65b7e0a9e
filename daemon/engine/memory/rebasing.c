#include "daemon/engine/memory/rebasing.h"

/* Without axes, encoding a value takes about as long as this many products with them. */
enum { PRODUCTS_FOR_A_VALUE = 64 };

/* A running search may still read the basis or the codes that a job is about to change. */
static const unsigned AFTER_SEARCHES = 1u << AKIN_ROLE_SIMILARITY;

static akin_status plan_centre(akin_job *job, akin_memory *memory, akin_plan *plan,
                               akin_error *err) {
    (void)err;
    akin_centre_job *self = AKIN_CONTAINER(job, akin_centre_job, job);
    akin_table *table = self->table;
    self->is_moving = table->moved != SIZE_MAX;
    if (self->is_moving)
        return AKIN_OK;
    plan->after = AFTER_SEARCHES;
    akin_table_drop_axes(table, memory, false);
    akin_row_planner planner = akin_row_planner_for(table, memory, plan);
    akin_plan_average(&planner, self->sample, false);
    if (self->centres)
        akin_plan_copy(plan, akin_on_host(self->centres),
                       akin_on_device(akin_table_centre(table, 0, false)),
                       akin_table_pitch(table) * sizeof *self->centres);
    return AKIN_OK;
}

static void centre_started(akin_job *job) {
    AKIN_CONTAINER(job, akin_centre_job, job)->table->has_next = true;
}

const akin_job_kind akin_centre_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_centre, .started = centre_started};

/* Axes are never given up for rows, so all of them together get only a small share of the limit. */
static bool has_room_for_axes(const akin_memory *memory, size_t bytes) {
    for (const akin_table *table = memory->tables; table; table = table->next)
        for (size_t i = 0; i < table->field_count; i++)
            bytes += table->axes[table->newer][i].bytes;
    return bytes <= memory->backend->memory_limit / 32;
}

/* The matrix goes in pieces, so that the staging buffer stays small. The table gets the widths
 * last, and until then counts as having no axes. */
static akin_status plan_axes(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_axes_job *self = AKIN_CONTAINER(job, akin_axes_job, job);
    akin_table *table = self->table;
    akin_axes *own = &table->axes[!table->newer][self->field];
    if (!table->has_next)
        return akin_fail(err, AKIN_NOT_FOUND, "the collection has been emptied");
    if (!self->sent) {
        void *matrix;
        if (!has_room_for_axes(memory, self->axes.bytes))
            return akin_fail(err, AKIN_EXHAUSTED, "axes may take only a 32nd of memory.limit");
        AKIN_TRY(akin_memory_take(memory, plan->role, self->axes.bytes, &matrix, err));
        *own = (akin_axes){.matrix = matrix, .bytes = self->axes.bytes};
    }
    size_t bytes = akin_min(own->bytes - self->sent, AKIN_LARGE_COPY);
    job->continues = bytes > 0;
    if (bytes) {
        akin_plan_copy(plan, akin_on_device((char *)own->matrix + self->sent),
                       akin_on_host((char *)self->axes.matrix + self->sent), bytes);
        self->sent += bytes;
    } else {
        memcpy(own->widths, self->axes.widths, sizeof own->widths);
        memcpy(own->tails, self->axes.tails, sizeof own->tails);
    }
    return AKIN_OK;
}

const akin_job_kind akin_axes_kind = {.role = AKIN_ROLE_GENERAL, .plan = plan_axes};

/* Searches of the table wait for a step, so the back end says how long one may be. */
static size_t tiles_of_step(const akin_table *table, const akin_backend *backend, bool newer) {
    size_t products = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        akin_basis basis = akin_table_basis(table, i, newer);
        products += (size_t)table->layouts[i].code_pitch *
                    (PRODUCTS_FOR_A_VALUE + (basis.axes ? akin_axes_count(&basis) : 0));
    }
    size_t rows = akin_min(backend->move_products / akin_max(products, 1), AKIN_JOB_ROWS);
    return akin_max(rows / AKIN_TILE_ROWS, 1);
}

static akin_status plan_move(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)err;
    akin_move_job *self = AKIN_CONTAINER(job, akin_move_job, job);
    akin_table *table = self->table;
    bool has_begun = table->moved != SIZE_MAX;
    size_t tile = has_begun ? table->moved : 0, first = tile * AKIN_TILE_ROWS;
    /* A table that has been emptied on the way has forgotten the move. */
    self->arrived = first >= table->used || !(has_begun || table->has_next);
    if (self->arrived) {
        table->moved = SIZE_MAX;
        table->has_next = false;
        table->has_poor_axes = false;
        table->lost_by_axes = 0;
        table->seldom_reads_far_codes = akin_table_has_good_near_prefix(table);
        akin_table_drop_axes(table, memory, false);
        return AKIN_OK;
    }
    self->end = tile + tiles_of_step(table, memory->backend, has_begun);
    size_t count = akin_min(self->end * AKIN_TILE_ROWS, table->used) - first;
    plan->after = AFTER_SEARCHES;
    akin_row_planner planner = akin_row_planner_for(table, memory, plan);
    akin_encode_args args = {.places = akin_send_places(&planner, NULL, first, count),
                             .count = (uint32_t)count};
    akin_plan_codes(&planner, args, has_begun);
    return AKIN_OK;
}

/* With its first step, the next basis becomes the newer one. */
static void move_started(akin_job *job) {
    const akin_move_job *self = AKIN_CONTAINER(job, akin_move_job, job);
    akin_table *table = self->table;
    if (table->moved == SIZE_MAX)
        table->newer = !table->newer;
    table->moved = self->end;
    table->has_next = false;
    table->just_moved = true;
    table->seldom_reads_far_codes &= akin_table_has_good_near_prefix(table);
}

const akin_job_kind akin_move_kind = {
    .role = AKIN_ROLE_GENERAL, .plan = plan_move, .started = move_started};
