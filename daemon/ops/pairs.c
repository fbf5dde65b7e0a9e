/* pairs. A tensor of many ids goes to the back end as it is; others are looked up here. */
#include "daemon/engine/search/pairs.h"
#include "daemon/request/arguments.h"
#include "daemon/request/read_request.h"
#include "daemon/request/tensors.h"

#include <stdlib.h>

/* The most in one job, since the loop reads each pair's slots. */
enum { MOST_LOOKED_UP_PAIRS = 1 << 13 };

typedef struct {
    akin_read_request read_request;
    akin_input ids;
    akin_row_list *rows; /* Empty unless the ids are looked up here. */
    size_t count, first;
    double weights[AKIN_MAX_FIELDS];
    bool wants_field_scores;
    uint32_t *slots;
    akin_reply_room scores, field_scores;
    akin_pairs_job job;
} pairs_state;

static void scored(akin_job *job) {
    pairs_state *self = AKIN_CONTAINER(job, pairs_state, job.job);
    akin_read_request *read_request = &self->read_request;
    size_t count = self->job.count;
    if (job->error.status == AKIN_OK && self->job.unknown != AKIN_NO_SLOT) {
        akin_id_list ids = akin_ids_of_tensor(&self->job.ids);
        akin_datum id = akin_id_at(&ids, self->job.unknown);
        akin_unknown_id(read_request->snapshot.collection, &id, &job->error);
    }
    if (!akin_read_request_continues(read_request, &job->error))
        return;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", self->first);
    akin_put_room(&reply, &read_request->space, "scores", &self->scores, &count, 1);
    if (self->wants_field_scores)
        akin_put_room(&reply, &read_request->space, "field_scores", &self->field_scores,
                      (size_t[]){count, self->job.table->field_count}, 2);
    self->first += count;
    akin_read_request_send(read_request, &reply, self->first == self->count);
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    pairs_state *self = read_request->request->state;
    akin_pairs_job *job = &self->job;
    size_t of_pair = 1 + (self->wants_field_scores ? job->table->field_count : 0);
    size_t most = akin_min(akin_pairs_width(job, akin_read_request_memory(read_request)),
                           akin_scores_in_a_part(&read_request->space) / of_pair / 2 * 2);
    size_t count = akin_min(self->count - self->first, most);
    job->count = count = self->slots ? akin_min(count, MOST_LOOKED_UP_PAIRS) : count;
    if (count == 0) {
        scored(&job->job);
        return AKIN_OK;
    }
    for (size_t i = 0; self->slots && i < 2 * count; i++)
        self->slots[i] = self->rows->rows[2 * self->first + i]->slot;
    if (!self->slots)
        job->ids = akin_input_slice(&self->ids, self->first, count);
    AKIN_TRY(akin_read_request_take_room(read_request, count, &self->scores, err));
    if (self->wants_field_scores)
        AKIN_TRY(akin_read_request_take_room(read_request, count * job->table->field_count,
                                             &self->field_scores, err));
    job->scores = self->scores.output;
    job->field_scores = self->field_scores.output;
    job->job.bulky = count > MOST_LOOKED_UP_PAIRS;
    akin_read_request_submit(read_request, &job->job, scored);
    return AKIN_OK;
}

static akin_status read_list(pairs_state *self, akin_error *err) {
    self->count = self->rows->count / 2;
    if (self->rows->count % 2 == 0)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"pairs\" has %zu ids, but must have two for each pair",
                     self->rows->count);
}

static akin_status read_tensor(pairs_state *self, akin_error *err) {
    akin_read_request *read_request = &self->read_request;
    AKIN_TRY(akin_get_input(read_request->request, "pairs", &self->ids, err));
    if (self->ids.type != AKIN_I64 || self->ids.dim != 2)
        return akin_fail(err, AKIN_INVALID, "as a tensor, \"pairs\" must be [pairs, 2] of i64");
    self->count = self->ids.rows;
    if (read_request->snapshot.view->ids == AKIN_IDS_INTEGER &&
        akin_pairs_suit_index(&self->job, self->count, akin_read_request_memory(read_request)))
        return AKIN_OK;
    AKIN_TRY(
        akin_request_reserve(read_request->request, 2 * self->count * sizeof(akin_row *), err));
    return akin_lookup_add_ids(&read_request->request->operands.lookup,
                               akin_ids_of_tensor(&self->ids), true, self->rows, err);
}

static akin_status read_keys(akin_read_request *read_request, akin_error *err) {
    pairs_state *self = read_request->request->state;
    const akin_request *request = read_request->request;
    akin_collection *collection = read_request->snapshot.collection;
    self->job = (akin_pairs_job){{.kind = &akin_pairs_kind},        &collection->table,
                                 read_request->snapshot.view->live, .weights = self->weights,
                                 .seed = collection->index.seed,    .unknown = AKIN_NO_SLOT};
    self->job.metric = request->arguments.metric;
    AKIN_TRY(akin_get_weights(request, collection, self->weights, err));
    self->wants_field_scores = request->arguments.query.field_scores;
    self->rows = &read_request->request->operands.named;
    bool is_tensor = request->arguments.pairs->type == MSGPACK_OBJECT_MAP;
    AKIN_TRY((is_tensor ? read_tensor : read_list)(self, err));
    if (!self->rows->rows)
        return AKIN_OK;
    self->job.slots = self->slots =
        calloc(akin_min(self->count, MOST_LOOKED_UP_PAIRS) + 1, 2 * sizeof *self->slots);
    return self->slots ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for pairs");
}

static void destroy(akin_read_request *read_request) {
    pairs_state *self = read_request->request->state;
    akin_give_up_room(&self->scores);
    akin_give_up_room(&self->field_scores);
    free(self->slots);
}

const akin_handler akin_pairs_handler =
    AKIN_READ_HANDLER(pairs_state, .read = read_keys, .step = step, .destroy = destroy);
