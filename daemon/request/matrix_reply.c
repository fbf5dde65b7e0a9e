#include "daemon/request/matrix_reply.h"

#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/request/tensors.h"

static void send_scores(akin_matrix_reply *self, akin_matrix_block block) {
    akin_read_request *read_request = self->read_request;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", self->scan.first_number + block.query);
    akin_put_uint(&reply, "first_column", block.row);
    akin_put_uint(&reply, "columns", self->scan.rows);
    akin_put_room(&reply, &read_request->space, self->key, &self->room,
                  (size_t[]){block.queries, block.rows}, 2);
    akin_read_request_send(read_request, &reply,
                           self->ends_reply && akin_matrix_scan_has_ended(&self->scan));
}

static void scored(akin_job *job) {
    akin_matrix_reply *self = AKIN_CONTAINER(job, akin_matrix_reply, scan.job.job);
    if (akin_read_request_continues(self->read_request, akin_matrix_scan_absorb(&self->scan)))
        send_scores(self, self->scan.block);
}

akin_status akin_send_block(akin_matrix_reply *matrix, akin_error *err) {
    akin_read_request *read_request = matrix->read_request;
    akin_matrix_scan *scan = &matrix->scan;
    if (akin_matrix_scan_has_ended(scan)) {
        send_scores(matrix, (akin_matrix_block){.queries = scan->queries.rows, .rows = scan->rows});
        return AKIN_OK;
    }
    AKIN_TRY(akin_matrix_scan_prepare(scan, akin_scores_in_a_part(&read_request->space),
                                      read_request->request->service->backend, err));
    AKIN_TRY(akin_read_request_take_room(read_request, scan->job.queries.rows * scan->job.rows,
                                         &matrix->room, err));
    scan->job.scores = matrix->room.output;
    akin_read_request_submit(read_request, &scan->job.job, scored);
    return AKIN_OK;
}

void akin_send_row_ids(akin_matrix_reply *matrix) {
    akin_read_request *read_request = matrix->read_request;
    const akin_row_list *all = &read_request->slot_list.list;
    akin_row_list some = {all->rows + matrix->ids_sent, 0};
    for (size_t bytes = 0; matrix->ids_sent < all->count && !akin_part_is_full(some.count, bytes);
         some.count++)
        bytes += akin_row_record_bytes(all->rows[matrix->ids_sent++]);
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "columns", all->count);
    akin_put_ids(&reply, &(akin_reply_space){0}, "column_ids", read_request->snapshot.view->ids,
                 some);
    akin_read_request_send(read_request, &reply, false);
}

void akin_matrix_reply_destroy(akin_matrix_reply *matrix) {
    akin_matrix_scan_destroy(&matrix->scan);
    akin_give_up_room(&matrix->room);
}

akin_status akin_get_dense_queries(const akin_read_request *read_request, size_t *field,
                                   akin_input *queries, akin_error *err) {
    const akin_collection *collection = read_request->snapshot.collection;
    akin_vectors vectors = {0};
    AKIN_TRY(akin_get_field(read_request->request, collection, field, err));
    AKIN_TRY(akin_get_vectors(read_request->request, "queries", queries, err));
    vectors.of[*field] = *queries;
    return akin_spec_check_vectors(collection->name, &collection->spec, &vectors, "queries", err);
}
