/* pairs. A tensor of many ids goes to the back end as it is; others are looked up here. */
#include "daemon/engine/pairs.h"
#include "daemon/ops/arguments.h"
#include "daemon/ops/ids.h"
#include "daemon/ops/inquiry.h"
#include "daemon/ops/tensors.h"

#include <stdlib.h>

enum { MOST_LOOKED_UP_PAIRS = 1 << 13 }; /* In a job, since the loop reads each one's slots. */

typedef struct {
    akin_inquiry inquiry;
    akin_input ids;
    akin_row_list *rows; /* Empty unless they are looked up. */
    size_t count, first;
    double weights[AKIN_MAX_FIELDS];
    bool wants_field_scores;
    uint32_t *slots;
    akin_reply_room scores, field_scores;
    akin_pairs_job job;
} pairs_state;

static pairs_state *state_of(akin_inquiry *inquiry) {
    return AKIN_CONTAINER(inquiry, pairs_state, inquiry);
}

static void scored(akin_job *job) {
    pairs_state *self = AKIN_CONTAINER(job, pairs_state, job.job);
    akin_inquiry *inquiry = &self->inquiry;
    size_t count = self->job.count;
    if (job->error.status == AKIN_OK && self->job.unknown != AKIN_NO_SLOT) {
        akin_id_list ids = akin_ids_of_tensor(&self->job.ids);
        akin_datum id = akin_id_at(&ids, self->job.unknown);
        akin_unknown_id(inquiry->snapshot.collection, &id, &job->error);
    }
    if (!akin_inquiry_survives(inquiry, &job->error))
        return;
    akin_writer reply;
    akin_reply_begin(inquiry->request, &reply);
    akin_put_uint(&reply, "first", self->first);
    akin_put_room(&reply, &inquiry->space, "scores", &self->scores, &count, 1);
    if (self->wants_field_scores)
        akin_put_room(&reply, &inquiry->space, "field_scores", &self->field_scores,
                      (size_t[]){count, self->job.table->field_count}, 2);
    self->first += count;
    akin_inquiry_send(inquiry, &reply, self->first == self->count);
}

static akin_status go_on(akin_inquiry *inquiry, akin_error *err) {
    pairs_state *self = state_of(inquiry);
    akin_pairs_job *job = &self->job;
    size_t of_pair = 1 + (self->wants_field_scores ? job->table->field_count : 0);
    size_t most = akin_min(akin_pairs_width(job, akin_inquiry_memory(inquiry)),
                           akin_scores_in_a_part(&inquiry->space) / of_pair / 2 * 2);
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
    AKIN_TRY(akin_inquiry_take_room(inquiry, count, &self->scores, err));
    if (self->wants_field_scores)
        AKIN_TRY(akin_inquiry_take_room(inquiry, count * job->table->field_count,
                                        &self->field_scores, err));
    job->scores = self->scores.output;
    job->field_scores = self->field_scores.output;
    job->job.bulky = count > MOST_LOOKED_UP_PAIRS;
    akin_inquiry_submit(inquiry, &job->job, scored);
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
    akin_inquiry *inquiry = &self->inquiry;
    AKIN_TRY(akin_get_input(inquiry->request, "pairs", &self->ids, err));
    if (self->ids.type != AKIN_I64 || self->ids.dim != 2)
        return akin_fail(err, AKIN_INVALID, "as a tensor, \"pairs\" must be [pairs, 2] of i64");
    self->count = self->ids.rows;
    if (inquiry->snapshot.view->ids == AKIN_IDS_INTEGER &&
        akin_pairs_suit_index(&self->job, self->count, akin_inquiry_memory(inquiry)))
        return AKIN_OK;
    AKIN_TRY(akin_request_reserve(inquiry->request, 2 * self->count * sizeof(akin_row *), err));
    return akin_want_rows_of(&inquiry->request->operands.lookup, &self->ids, self->rows, err);
}

static akin_status read_keys(akin_inquiry *inquiry, akin_error *err) {
    pairs_state *self = state_of(inquiry);
    const akin_request *request = inquiry->request;
    akin_collection *collection = inquiry->snapshot.collection;
    self->job = (akin_pairs_job){{.kind = &akin_pairs_kind},     &collection->table,
                                 inquiry->snapshot.view->live,   .weights = self->weights,
                                 .seed = collection->index.seed, .unknown = AKIN_NO_SLOT};
    AKIN_TRY(akin_get_metric(request->body, "metric", &self->job.metric, err));
    AKIN_TRY(akin_get_weights(request, collection, self->weights, err));
    AKIN_TRY(akin_get_wish_for_field_scores(request, collection, &self->wants_field_scores, err));
    self->rows = &inquiry->request->operands.named;
    bool is_tensor = akin_find(request->body, "pairs")->type == MSGPACK_OBJECT_MAP;
    AKIN_TRY((is_tensor ? read_tensor : read_list)(self, err));
    if (!self->rows->rows)
        return AKIN_OK;
    self->job.slots = self->slots =
        calloc(akin_min(self->count, MOST_LOOKED_UP_PAIRS) + 1, 2 * sizeof *self->slots);
    return self->slots ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for pairs");
}

static void destroy(akin_inquiry *inquiry) {
    pairs_state *self = state_of(inquiry);
    akin_give_up_room(&self->scores);
    akin_give_up_room(&self->field_scores);
    free(self->slots);
}

static akin_status pairs(akin_request *request, akin_error *err) {
    static const akin_inquiry_kind kind = {NULL, read_keys, NULL, go_on, destroy};
    return akin_inquire(request, &kind, err);
}

static const akin_key keys[] = {
    {"name", true},
    {"pairs", true},
    {"metric", false},
    {"weights", false},
    {"field_scores", false},
    {"reply_buffer", false},
    {0},
};

const akin_op akin_op_pairs = {.name = "pairs",
                               .keys = keys,
                               .state_bytes = sizeof(pairs_state),
                               .prepare = akin_prepare_read,
                               .run = pairs,
                               .halt = akin_halt_inquiry};
