/* hopfield. Each window of queries is answered with its results, and then with the weights of its
 * last step if those are wanted. They are computed anew, as a matrix, from that step's totals. */
#include "daemon/ops/describe.h"
#include "daemon/ops/patches.h"
#include "daemon/query/dense/leaders.h"
#include "daemon/query/dense/recall.h"

#include <stdlib.h>

enum {
    MOST_TOP = AKIN_MAX_ATTENTION, /* This also bounds the sum over the queries of a window. */
    SELECTED_AT_ONCE = 1 << 17,
};

typedef enum { RECALLING, SENDING_WEIGHTS, SELECTING_WEIGHTS } stage;

typedef struct {
    akin_read_request read_request;
    akin_recall recall;
    akin_reply_room results;
    bool wants_all;
    size_t top;
    stage stage;
    akin_patches weights;
    akin_normaliser *normalisers;
    akin_leaders leaders;
    float *logarithms;
} hopfield_state;

static hopfield_state *state_of(akin_read_request *read_request) {
    return AKIN_CONTAINER(read_request, hopfield_state, read_request);
}

static bool is_last_window(const akin_recall *recall) {
    return recall->first + recall->count == recall->queries.rows;
}

static void set_up_scan(hopfield_state *self) {
    const akin_recall *recall = &self->recall;
    akin_sweep *sweep = &self->weights.sweep;
    for (size_t i = 0; i < recall->count; i++)
        self->normalisers[i] = recall->outcomes[i].normaliser;
    sweep->queries = akin_vectors_of(recall->before);
    sweep->first_number = recall->first;
    sweep->patch = (akin_patch){0};
    self->weights.ends_reply = is_last_window(recall);
    self->stage = self->wants_all ? SENDING_WEIGHTS : SELECTING_WEIGHTS;
}

static void send_results(hopfield_state *self) {
    const akin_recall *recall = &self->recall;
    akin_read_request *read_request = &self->read_request;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", recall->first);
    akin_put_uint(&reply, "steps", recall->steps);
    akin_put_bool(&reply, "settled", recall->settled);
    akin_put_room(&reply, &read_request->space, "vectors", &self->results,
                  (size_t[]){recall->count, recall->queries.dim}, 2);
    if (self->normalisers && recall->count)
        set_up_scan(self);
    akin_read_request_send(read_request, &reply,
                           self->stage == RECALLING && is_last_window(recall));
}

static void recalled(akin_recall *recall, const akin_error *error) {
    hopfield_state *self = AKIN_CONTAINER(recall, hopfield_state, recall);
    if (akin_read_request_survives(&self->read_request, error))
        send_results(self);
}

static void send_leaders(hopfield_state *self) {
    akin_read_request *read_request = &self->read_request;
    int64_t counts[MOST_TOP];
    const akin_row *rows[MOST_TOP];
    float weights[MOST_TOP];
    size_t total = 0, queries = self->recall.count;
    for (size_t query = 0, count; query < queries; query++) {
        const akin_hit *hits = akin_leaders_take(&self->leaders, query, &count);
        counts[query] = (int64_t)count;
        for (size_t i = 0; i < count; i++, total++) {
            rows[total] = read_request->slot_list.list.rows[akin_hit_ordinal(hits[i])];
            weights[total] = expf(akin_hit_score(AKIN_DOT, hits[i]));
        }
    }
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", self->recall.first);
    akin_put_list(&reply, &read_request->space, "counts", AKIN_I64, counts, queries);
    akin_put_ids(&reply, &read_request->space, "ids", read_request->snapshot.view->ids,
                 (akin_row_list){rows, total});
    akin_put_list(&reply, &read_request->space, "scores", AKIN_F32, weights, total);
    akin_read_request_send(read_request, &reply, is_last_window(&self->recall));
}

static void selected(akin_job *job) {
    hopfield_state *self = AKIN_CONTAINER(job, hopfield_state, weights.sweep.job.job);
    akin_sweep *sweep = &self->weights.sweep;
    if (job->error.status == AKIN_OK)
        akin_sweep_absorb(sweep, &job->error);
    if (!akin_read_request_survives(&self->read_request, &job->error))
        return;
    akin_leaders_add(&self->leaders, &sweep->patch, self->logarithms);
    if (akin_sweep_has_ended(sweep))
        send_leaders(self);
    else
        akin_read_request_pause(&self->read_request);
}

static akin_status select_weights(hopfield_state *self, akin_error *err) {
    akin_sweep *sweep = &self->weights.sweep;
    size_t scores;
    AKIN_TRY(akin_sweep_prepare(sweep, SELECTED_AT_ONCE,
                                akin_read_request_memory(&self->read_request)->backend, &scores,
                                err));
    sweep->job.scores.data = self->logarithms;
    akin_read_request_submit(&self->read_request, &sweep->job.job, selected);
    return AKIN_OK;
}

static akin_status go_on(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = state_of(read_request);
    if (self->wants_all && self->weights.ids_sent < read_request->slot_list.list.count) {
        akin_send_row_ids(&self->weights);
        return AKIN_OK;
    }
    if (self->stage != RECALLING && !akin_sweep_has_ended(&self->weights.sweep))
        return self->stage == SENDING_WEIGHTS ? akin_send_patch(&self->weights, err)
                                              : select_weights(self, err);
    self->stage = RECALLING;
    size_t count = akin_recall_advance(&self->recall);
    if (count == 0) {
        send_results(self);
        return AKIN_OK;
    }
    AKIN_TRY(akin_read_request_take_room(read_request, count * self->recall.queries.dim,
                                         &self->results, err));
    return akin_recall_run(&self->recall, self->results.output, err);
}

static akin_status read_keys(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = state_of(read_request);
    const akin_arguments *arguments = &read_request->request->arguments;
    akin_recall *recall = &self->recall;
    recall->job.beta = arguments->beta.value;
    recall->tolerance = arguments->tolerance.value;
    recall->most_steps = arguments->steps;
    recall->in_float64 = arguments->attention > 0;
    self->wants_all = arguments->attention == AKIN_ALL;
    self->top = self->wants_all ? 0 : arguments->attention;
    read_request->slot_list.order = arguments->attention ? AKIN_BY_ORDINAL : AKIN_NO_SLOT_LIST;
    return akin_get_dense_queries(read_request, &recall->job.field, &recall->queries, err);
}

static akin_status begin_weights(hopfield_state *self, akin_error *err) {
    const akin_recall *recall = &self->recall;
    self->normalisers = calloc(recall->width, sizeof *self->normalisers);
    self->logarithms = self->top ? malloc(SELECTED_AT_ONCE * sizeof *self->logarithms) : NULL;
    if (!self->normalisers || (self->top && !self->logarithms))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for weights");
    self->weights = (akin_patches){&self->read_request, "attention",
                                   .sweep = {.normalisers = self->normalisers, .noun = "query"}};
    self->weights.sweep.job = (akin_matrix_job){{.kind = &akin_attention_kind},
                                                recall->job.table,
                                                recall->job.patterns,
                                                recall->job.field,
                                                1,
                                                AKIN_DOT,
                                                .beta = recall->job.beta,
                                                .logarithms = self->top > 0};
    akin_sweep_over(&self->weights.sweep, &self->read_request.slot_list);
    return self->top ? akin_leaders_init(&self->leaders, recall->width, self->top, err) : AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = state_of(read_request);
    akin_recall *recall = &self->recall;
    akin_collection *collection = read_request->snapshot.collection;
    if (read_request->rows->rows == 0)
        return akin_fail(err, AKIN_INVALID, "there are no patterns, since \"%s\" has no rows%s",
                         collection->name,
                         read_request->snapshot.view->live->rows ? " that pass the filter" : "");
    recall->collection = collection;
    recall->done = recalled;
    recall->job.job.requester = &read_request->request->requester;
    recall->job.table = &collection->table;
    recall->job.patterns = read_request->rows;
    size_t bytes = akin_recall_size(recall, self->top ? MOST_TOP / self->top : SIZE_MAX);
    AKIN_TRY(akin_request_reserve(read_request->request, bytes + (self->top ? AKIN_MIB : 0), err));
    return recall->in_float64 ? begin_weights(self, err) : AKIN_OK;
}

static void destroy(akin_read_request *read_request) {
    hopfield_state *self = state_of(read_request);
    akin_recall_destroy(&self->recall);
    akin_give_up_room(&self->results);
    akin_patches_destroy(&self->weights);
    akin_leaders_destroy(&self->leaders);
    free(self->normalisers);
    free(self->logarithms);
}

static akin_status hopfield(akin_request *request, akin_error *err) {
    static const akin_read_request_kind kind = {NULL, read_keys, begin, go_on, destroy};
    return akin_start_read(request, &kind, err);
}

const akin_handler akin_hopfield_handler = {.state_bytes = sizeof(hopfield_state),
                                            .prepare = akin_prepare_read,
                                            .run = hopfield,
                                            .halt = akin_halt_read_request};
