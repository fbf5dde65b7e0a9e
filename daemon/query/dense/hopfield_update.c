#include "daemon/query/dense/hopfield_update.h"

#include <stdlib.h>

/* A query in float64 costs as much as this many on tensor cores. */
enum { FLOAT64_SLOWNESS = 32 };
#define WINDOW_BYTES (8 * AKIN_MIB)
#define ERROR_OF_ONE_OF_SEVERAL_STEPS 1e-4

static const akin_layout *layout_of(const akin_hopfield_update *self) {
    return &self->job.table->layouts[self->job.field];
}

static const akin_backend *backend_of(const akin_hopfield_update *self) {
    return akin_engine_memory(self->collection->resources->engine)->backend;
}

static size_t row_bytes(const akin_hopfield_update *self) {
    return layout_of(self)->dim * sizeof(float);
}

static akin_precision first_precision(const akin_hopfield_update *self, size_t queries) {
    const akin_layout *layout = layout_of(self);
    size_t slots = (size_t)self->job.patterns->tiles * AKIN_TILE_ROWS;
    if (self->in_float64 || akin_is_little_work(queries, slots, layout->code_pitch))
        return AKIN_FLOAT64;
    if (akin_suits_float64(queries, slots, layout->code_pitch))
        return layout->dim <= AKIN_FLOAT32_MOST_DIM ? AKIN_FLOAT32 : AKIN_FLOAT64;
    return layout->type == AKIN_F16 && self->most_steps == 1 ? AKIN_HIGH_HALVES : AKIN_BOTH_HALVES;
}

size_t akin_hopfield_update_size(akin_hopfield_update *update, size_t most) {
    most = akin_max(
        akin_min(akin_min(most, update->queries.rows), WINDOW_BYTES / row_bytes(update)), 1);
    update->precision = first_precision(update, most);
    update->width = akin_min(most, AKIN_HOPFIELD_QUERIES);
    update->job.job.kind = &akin_hopfield_kind;
    return update->width *
           (sizeof *update->outcomes + (update->most_steps > 1 ? 3 : 1) * row_bytes(update));
}

size_t akin_hopfield_update_advance(akin_hopfield_update *update) {
    update->first += update->count;
    return update->count = akin_min(update->width, update->queries.rows - update->first);
}

static bool is_uncertain(const akin_hopfield_update *self, size_t query) {
    double accepted = self->most_steps > 1 ? ERROR_OF_ONE_OF_SEVERAL_STEPS : AKIN_ACCEPTED_ERROR;
    return !(self->outcomes[query].error <=
             fmin(accepted, self->tolerance != 0 ? self->tolerance : 1));
}

static void job_ended(akin_job *job);

static void submit(akin_hopfield_update *self, size_t end) {
    akin_hopfield_job *job = &self->job;
    job->precision = self->is_refining ? AKIN_FLOAT64 : self->precision;
    size_t count = akin_min(end - self->next, akin_hopfield_width(job, backend_of(self)));
    job->queries = akin_vectors_of(akin_input_slice(&self->before, self->next, count));
    job->results = akin_buffer_at(self->after, self->next * row_bytes(self));
    job->outcomes = self->outcomes + self->next;
    const akin_overlap_cache *last = &self->collection->sampled;
    bool is_known = last->serial == job->patterns->serial && last->field == job->field;
    self->overlap = last->overlap;
    job->sample = job->precision == AKIN_HIGH_HALVES && !is_known ? &self->sample : NULL;
    job->slabs_done = 0;
    job->job.bulky = count > 1;
    akin_engine_submit(self->collection->resources->engine, &job->job, job_ended);
}

static void begin_step(akin_hopfield_update *self) {
    self->next = 0;
    self->is_refining = false;
    self->after = self->output;
    if (self->most_steps > 1)
        self->after = akin_buffer_at(akin_on_host(self->states),
                                     self->steps % 2 * self->width * row_bytes(self));
    submit(self, self->count);
}

static void end_step(akin_hopfield_update *self) {
    self->settled = self->tolerance > 0;
    for (size_t i = 0; i < self->count; i++)
        self->settled &= self->outcomes[i].movement <= self->tolerance;
    if (++self->steps < self->most_steps && !self->settled) {
        self->before = (akin_input){AKIN_F32, self->count, layout_of(self)->dim, self->after};
        begin_step(self);
        return;
    }
    if (self->most_steps > 1)
        akin_copy_by_host((akin_copy){self->output, self->after, self->count * row_bytes(self)});
    self->done(self, NULL);
}

/* Repeats the next run of uncertain queries in float64, or ends the step if there is none. */
static void refine(akin_hopfield_update *self) {
    while (self->next < self->count && !is_uncertain(self, self->next))
        self->next++;
    size_t end = self->next;
    while (end < self->count && is_uncertain(self, end))
        end++;
    if (self->next < end)
        submit(self, end);
    else
        end_step(self);
}

static void check_precision(akin_hopfield_update *self) {
    size_t uncertain = 0;
    for (size_t i = 0; i < self->count; i++)
        uncertain += is_uncertain(self, i);
    if (self->precision == AKIN_HIGH_HALVES && uncertain * FLOAT64_SLOWNESS > self->count) {
        self->precision = AKIN_BOTH_HALVES;
        begin_step(self);
        return;
    }
    if (self->precision == AKIN_FLOAT32 && uncertain)
        self->precision = AKIN_FLOAT64; /* Later steps would fare no better. */
    self->next = 0;
    self->is_refining = true;
    refine(self);
}

static akin_status check_outcomes(const akin_hopfield_update *self, akin_error *err) {
    const akin_hopfield_job *job = &self->job;
    for (size_t i = 0; i < job->answered; i++)
        if (job->outcomes[i].validation != AKIN_VALID)
            return akin_dense_fail(&job->queries, i, job->outcomes[i].validation, layout_of(self),
                                   "query", self->first + self->next + i, err);
    if (job->outcomes->has_patterns)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "there are no patterns, since no row of \"%s\" has that field",
                     self->collection->name);
}

static void job_ended(akin_job *job) {
    akin_hopfield_update *self = AKIN_CONTAINER(job, akin_hopfield_update, job.job);
    if (job->error.status != AKIN_OK || check_outcomes(self, &job->error) != AKIN_OK) {
        self->done(self, &job->error);
        return;
    }
    if (self->job.sample) {
        self->overlap = akin_pattern_overlap_of(self->job.sample);
        self->collection->sampled =
            (akin_overlap_cache){self->job.patterns->serial, self->job.field, self->overlap};
    }
    for (size_t i = 0; self->job.precision == AKIN_HIGH_HALVES && i < self->job.answered; i++)
        akin_add_shared_error(self->overlap, &self->job.outcomes[i]);
    self->next += self->job.answered;
    if (self->is_refining)
        refine(self);
    else if (self->next < self->count)
        submit(self, self->count);
    else
        check_precision(self);
}

akin_status akin_hopfield_update_run(akin_hopfield_update *update, akin_buffer_ref output,
                                     akin_error *err) {
    if (!update->outcomes)
        update->outcomes = malloc(update->width * sizeof *update->outcomes);
    if (!update->states && update->most_steps > 1)
        update->states = malloc(2 * update->width * row_bytes(update));
    if (!update->outcomes || (!update->states && update->most_steps > 1))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", update->width);
    update->output = output;
    update->before = akin_input_slice(&update->queries, update->first, update->count);
    update->steps = 0;
    begin_step(update);
    return AKIN_OK;
}

void akin_hopfield_update_destroy(akin_hopfield_update *update) {
    free(update->outcomes);
    free(update->states);
}
