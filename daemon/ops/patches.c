#include "daemon/ops/patches.h"

#include "daemon/ops/arguments.h"
#include "daemon/ops/describe.h"
#include "daemon/ops/tensors.h"

static void send_scores(akin_patches *self, akin_patch patch) {
    akin_inquiry *inquiry = self->inquiry;
    akin_writer reply;
    akin_reply_begin(inquiry->request, &reply);
    akin_put_uint(&reply, "first", self->sweep.first_number + patch.query);
    akin_put_uint(&reply, "first_column", patch.row);
    akin_put_uint(&reply, "columns", self->sweep.rows);
    akin_put_room(&reply, &inquiry->space, self->key, &self->room,
                  (size_t[]){patch.queries, patch.rows}, 2);
    akin_inquiry_send(inquiry, &reply, self->ends_reply && akin_sweep_has_ended(&self->sweep));
}

static void scored(akin_job *job) {
    akin_patches *self = AKIN_CONTAINER(job, akin_patches, sweep.job.job);
    if (job->error.status == AKIN_OK)
        akin_sweep_absorb(&self->sweep, &job->error);
    if (akin_inquiry_survives(self->inquiry, &job->error))
        send_scores(self, self->sweep.patch);
}

akin_status akin_send_patch(akin_patches *patches, akin_error *err) {
    akin_inquiry *inquiry = patches->inquiry;
    akin_sweep *sweep = &patches->sweep;
    if (akin_sweep_has_ended(sweep)) {
        send_scores(patches, (akin_patch){.queries = sweep->queries.rows, .rows = sweep->rows});
        return AKIN_OK;
    }
    size_t scores;
    AKIN_TRY(akin_sweep_prepare(sweep, akin_scores_in_a_part(&inquiry->space),
                                akin_inquiry_memory(inquiry)->backend, &scores, err));
    AKIN_TRY(akin_inquiry_take_room(inquiry, scores, &patches->room, err));
    sweep->job.scores = patches->room.output;
    akin_inquiry_submit(inquiry, &sweep->job.job, scored);
    return AKIN_OK;
}

void akin_send_row_ids(akin_patches *patches) {
    akin_inquiry *inquiry = patches->inquiry;
    const akin_row_list *all = &inquiry->roster.list;
    akin_row_list some = {all->rows + patches->ids_sent, 0};
    for (size_t bytes = 0; patches->ids_sent < all->count && !akin_part_is_full(some.count, bytes);
         some.count++)
        bytes += akin_row_record_bytes(all->rows[patches->ids_sent++]);
    akin_writer reply;
    akin_reply_begin(inquiry->request, &reply);
    akin_put_uint(&reply, "columns", all->count);
    akin_put_ids(&reply, &(akin_reply_space){0}, "column_ids", inquiry->snapshot.view->ids, some);
    akin_inquiry_send(inquiry, &reply, false);
}

void akin_patches_destroy(akin_patches *patches) {
    akin_sweep_destroy(&patches->sweep);
    akin_give_up_room(&patches->room);
}

akin_status akin_get_dense_queries(const akin_inquiry *inquiry, size_t *field, akin_input *queries,
                                   akin_error *err) {
    const akin_collection *collection = inquiry->snapshot.collection;
    akin_vectors vectors = {0};
    AKIN_TRY(akin_get_field(inquiry->request, collection, field, err));
    AKIN_TRY(akin_get_vectors(inquiry->request, "queries", queries, err));
    vectors.of[*field] = *queries;
    return akin_spec_check_vectors(collection->name, &collection->spec, &vectors, "queries", err);
}
