#include "daemon/query/dense/sweep.h"

#include <stdlib.h>

static akin_patch start_of_next(const akin_sweep *self) {
    const akin_patch *last = &self->patch;
    if (last->row + last->rows < self->rows)
        return (akin_patch){.query = last->query, .row = last->row + last->rows};
    return (akin_patch){.query = last->query + last->queries};
}

bool akin_sweep_has_ended(const akin_sweep *sweep) {
    return sweep->rows == 0 || start_of_next(sweep).query == sweep->queries.rows;
}

akin_status akin_sweep_prepare(akin_sweep *sweep, size_t most_scores, const akin_backend *backend,
                               size_t *scores, akin_error *err) {
    akin_matrix_job *job = &sweep->job;
    akin_patch next = start_of_next(sweep);
    akin_matrix_extent left = {next.row ? 1 : sweep->queries.rows - next.query,
                               sweep->rows - next.row};
    job->queries = sweep->queries;
    job->normalisers = sweep->normalisers ? sweep->normalisers + next.query : NULL;
    akin_matrix_extent extent = akin_matrix_shape(job, left, most_scores, backend);
    job->queries = akin_vectors_slice(&sweep->queries, next.query, extent.queries);
    job->rows = extent.rows;
    job->slots = sweep->slots ? sweep->slots + next.row : NULL;
    job->first_slot = (uint32_t)next.row;
    job->rows_done = 0;
    job->job.bulky =
        extent.queries > backend->query_block || extent.queries * extent.rows > AKIN_LARGE_COPY;
    free(job->facts);
    job->facts = malloc(extent.queries * sizeof *job->facts);
    *scores = extent.queries * extent.rows;
    return job->facts ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory to judge queries");
}

akin_status akin_sweep_absorb(akin_sweep *sweep, akin_error *err) {
    const akin_matrix_job *job = &sweep->job;
    sweep->patch = start_of_next(sweep);
    sweep->patch.queries = job->answered;
    sweep->patch.rows = job->rows;
    for (size_t i = 0; i < job->answered; i++)
        if (job->facts[i].validation != AKIN_VALID)
            return akin_dense_fail(&job->queries, i, job->facts[i].validation,
                                   &job->table->layouts[job->first_field], sweep->noun,
                                   sweep->first_number + sweep->patch.query + i, err);
    return AKIN_OK;
}

void akin_sweep_destroy(akin_sweep *sweep) {
    free(sweep->job.facts);
}
