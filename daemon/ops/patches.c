#include "daemon/ops/patches.h"

#include "daemon/ops/describe.h"
#include "daemon/request/arguments.h"
#include "daemon/request/tensors.h"

static void send_scores(akin_patches *self, akin_patch patch) {
    akin_read_request *read_request = self->read_request;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", self->sweep.first_number + patch.query);
    akin_put_uint(&reply, "first_column", patch.row);
    akin_put_uint(&reply, "columns", self->sweep.rows);
    akin_put_room(&reply, &read_request->space, self->key, &self->room,
                  (size_t[]){patch.queries, patch.rows}, 2);
    akin_read_request_send(read_request, &reply,
                           self->ends_reply && akin_sweep_has_ended(&self->sweep));
}

static void scored(akin_job *job) {
    akin_patches *self = AKIN_CONTAINER(job, akin_patches, sweep.job.job);
    if (job->error.status == AKIN_OK)
        akin_sweep_absorb(&self->sweep, &job->error);
    if (akin_read_request_survives(self->read_request, &job->error))
        send_scores(self, self->sweep.patch);
}

akin_status akin_send_patch(akin_patches *patches, akin_error *err) {
    akin_read_request *read_request = patches->read_request;
    akin_sweep *sweep = &patches->sweep;
    if (akin_sweep_has_ended(sweep)) {
        send_scores(patches, (akin_patch){.queries = sweep->queries.rows, .rows = sweep->rows});
        return AKIN_OK;
    }
    size_t scores;
    AKIN_TRY(akin_sweep_prepare(sweep, akin_scores_in_a_part(&read_request->space),
                                akin_read_request_memory(read_request)->backend, &scores, err));
    AKIN_TRY(akin_read_request_take_room(read_request, scores, &patches->room, err));
    sweep->job.scores = patches->room.output;
    akin_read_request_submit(read_request, &sweep->job.job, scored);
    return AKIN_OK;
}

void akin_send_row_ids(akin_patches *patches) {
    akin_read_request *read_request = patches->read_request;
    const akin_row_list *all = &read_request->slot_list.list;
    akin_row_list some = {all->rows + patches->ids_sent, 0};
    for (size_t bytes = 0; patches->ids_sent < all->count && !akin_part_is_full(some.count, bytes);
         some.count++)
        bytes += akin_row_record_bytes(all->rows[patches->ids_sent++]);
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "columns", all->count);
    akin_put_ids(&reply, &(akin_reply_space){0}, "column_ids", read_request->snapshot.view->ids,
                 some);
    akin_read_request_send(read_request, &reply, false);
}

void akin_patches_destroy(akin_patches *patches) {
    akin_sweep_destroy(&patches->sweep);
    akin_give_up_room(&patches->room);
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
