/* matrix, and fuse, which is the matrix of a model's inputs against its rows. */
#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/matrix_reply.h"
#include "daemon/request/tensors.h"

typedef struct {
    akin_read_request read_request;
    akin_matrix_reply blocks;
} matrix_state;

static akin_status step(akin_read_request *read_request, akin_error *err) {
    matrix_state *self = read_request->request->state;
    if (!read_request->request->arguments.column_ids ||
        self->blocks.ids_sent == read_request->slot_list.list.count)
        return akin_send_block(&self->blocks, err);
    akin_send_row_ids(&self->blocks);
    return AKIN_OK;
}

static void destroy(akin_read_request *read_request) {
    matrix_state *self = read_request->request->state;
    akin_matrix_reply_destroy(&self->blocks);
}

static akin_status read_matrix(akin_read_request *read_request, akin_error *err) {
    matrix_state *self = read_request->request->state;
    akin_matrix_scan *scan = &self->blocks.scan;
    akin_matrix_job *job = &scan->job;
    akin_input queries;
    self->blocks = (akin_matrix_reply){read_request, "scores", true, .scan.noun = "query"};
    read_request->slot_list.order = AKIN_BY_ORDINAL;
    AKIN_TRY(akin_get_dense_queries(read_request, &job->first_field, &queries, err));
    scan->queries = akin_vectors_of(queries);
    const akin_backend *backend = read_request->request->service->backend;
    job->job.kind = backend->has_slow_plans ? &akin_fuse_kind : &akin_matrix_kind;
    job->table = &read_request->snapshot.collection->table;
    job->mask = read_request->snapshot.view->live;
    job->field_count = 1;
    akin_metric metric = read_request->request->arguments.metric;
    job->metric = metric ? metric : job->table->layouts[job->first_field].metric;
    return AKIN_OK;
}

static akin_status begin_matrix(akin_read_request *read_request, akin_error *err) {
    (void)err;
    matrix_state *self = read_request->request->state;
    akin_matrix_scan_over(&self->blocks.scan, &read_request->slot_list);
    return AKIN_OK;
}

const akin_handler akin_matrix_handler = AKIN_READ_HANDLER(
    matrix_state, .read = read_matrix, .begin = begin_matrix, .step = step, .destroy = destroy);

static akin_status read_fuse(akin_read_request *read_request, akin_error *err) {
    matrix_state *self = read_request->request->state;
    akin_vectors inputs;
    self->blocks = (akin_matrix_reply){read_request, "vectors", .ends_reply = true};
    AKIN_TRY(akin_get_model_inputs(read_request->request, &inputs, err));
    return akin_model_scan(read_request->snapshot, &inputs, &self->blocks.scan, err);
}

const akin_handler akin_fuse_handler = AKIN_READ_HANDLER(
    matrix_state, .find = akin_get_model, .read = read_fuse, .step = step, .destroy = destroy);
