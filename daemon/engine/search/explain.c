#include "daemon/engine/search/explain.h"

#include "daemon/engine/memory/segment_table.h"

size_t akin_explain_width(const akin_table *table, const akin_memory *memory) {
    const akin_arena *scratch = &memory->own[AKIN_ROLE_SIMILARITY];
    size_t pitch = akin_table_pitch(table), room = scratch->size - scratch->used;
    size_t of_hits = AKIN_JOB_ROWS * (sizeof(akin_listed_hit) + table->field_count * sizeof(float));
    room -= akin_min(room, of_hits + 2 * pitch * AKIN_QUERY_STEP + AKIN_MIB);
    return akin_max(
        room / (pitch * (sizeof(float) + sizeof(double) + 2) + table->field_count * AKIN_KIB), 1);
}

static akin_status plan_explain(akin_job *job, akin_memory *memory, akin_plan *plan,
                                akin_error *err) {
    akin_explain_job *self = AKIN_CONTAINER(job, akin_explain_job, job);
    akin_search_args *search = &self->encoding.args;
    akin_arena scratch = memory->scratch[plan->role];
    size_t hit_bytes = self->count * sizeof *self->hits;
    size_t score_bytes = self->count * self->table->field_count * sizeof *self->scores;
    akin_encoding_begin(&self->encoding, self->table, &self->queries, self->queries.rows);
    akin_encoding_place(&self->encoding, ~0u, false, &scratch);
    void *hits = akin_arena_take(&scratch, hit_bytes, 1);
    float *scores = akin_arena_take(&scratch, score_bytes, 1);
    if (!scores)
        return akin_fail(err, AKIN_LIMIT,
                         "the fields' own scores do not fit in scratch; raise memory.scratch");

    akin_table_on_device on_device;
    AKIN_TRY(akin_segment_table_plan(self->table, self->mask, memory, plan, &on_device, err));
    search->segments = on_device.fields.segments;
    /* The queries' codes go unused here, so either basis will do. */
    search->generations[0].end_tile = 1;
    akin_plan_copy(plan, akin_on_device(search->input),
                   akin_on_host(akin_address(self->queries.values)),
                   self->queries.rows * search->input_pitch);
    akin_plan_copy(plan, akin_on_device(hits), akin_on_host(self->hits), hit_bytes);
    akin_encoding_plan(&self->encoding, plan);
    akin_plan_kernel(plan, AKIN_EXPLAIN_HITS)->explain =
        (akin_explain_args){*search, (uint32_t)self->count, hits, scores};
    akin_plan_copy(plan, akin_on_host(self->scores), akin_on_device(scores), score_bytes);
    return AKIN_OK;
}

static void started(akin_job *job) {
    akin_segment_table_started(AKIN_CONTAINER(job, akin_explain_job, job)->table, job);
}

const akin_job_kind akin_explain_kind = {AKIN_ROLE_SIMILARITY, .plan = plan_explain,
                                         .started = started};
