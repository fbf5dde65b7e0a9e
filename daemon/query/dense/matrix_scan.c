#include "daemon/query/dense/matrix_scan.h"

#include <stdlib.h>

static akin_matrix_block start_of_next(const akin_matrix_scan *self) {
    const akin_matrix_block *last = &self->block;
    if (last->row + last->rows < self->rows)
        return (akin_matrix_block){.query = last->query, .row = last->row + last->rows};
    return (akin_matrix_block){.query = last->query + last->queries};
}

bool akin_matrix_scan_has_ended(const akin_matrix_scan *scan) {
    return scan->rows == 0 || start_of_next(scan).query == scan->queries.rows;
}

akin_status akin_matrix_scan_prepare(akin_matrix_scan *scan, size_t most_scores,
                                     const akin_backend *backend, akin_error *err) {
    akin_matrix_job *job = &scan->job;
    akin_matrix_block next = start_of_next(scan);
    akin_matrix_extent left = {next.row ? 1 : scan->queries.rows - next.query,
                               scan->rows - next.row};
    job->queries = scan->queries;
    job->normalisers = scan->normalisers ? scan->normalisers + next.query : NULL;
    akin_matrix_extent extent = akin_matrix_shape(job, left, most_scores, backend);
    job->queries = akin_vectors_slice(&scan->queries, next.query, extent.queries);
    job->rows = extent.rows;
    job->slots = scan->slots ? scan->slots + next.row : NULL;
    job->first_slot = (uint32_t)next.row;
    job->rows_done = 0;
    job->job.bulky =
        extent.queries > backend->query_block || extent.queries * extent.rows > AKIN_LARGE_COPY;
    free(job->facts);
    job->facts = malloc(extent.queries * sizeof *job->facts);
    return job->facts ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory to check queries");
}

const akin_error *akin_matrix_scan_absorb(akin_matrix_scan *scan) {
    const akin_matrix_job *job = &scan->job;
    akin_error *outcome = &scan->job.job.error;
    scan->block = start_of_next(scan);
    scan->block.queries = job->answered;
    scan->block.rows = job->rows;
    for (size_t i = 0; outcome->status == AKIN_OK && i < job->answered; i++)
        if (job->facts[i].validation != AKIN_VALID)
            akin_dense_fail(&job->queries, i, job->facts[i].validation,
                            &job->table->layouts[job->first_field], scan->noun,
                            scan->first_number + scan->block.query + i, outcome);
    return outcome;
}

void akin_matrix_scan_destroy(akin_matrix_scan *scan) {
    free(scan->job.facts);
}
