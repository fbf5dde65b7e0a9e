/* hopfield. Each window of queries is answered with its results, and then with the weights of its
 * last step if those are wanted. They are computed anew, as a matrix, from that step's totals. */
#include "daemon/query/dense/hopfield_update.h"
#include "daemon/request/describe.h"
#include "daemon/request/matrix_reply.h"
#include "kernels/cpu/select.h"

#include <stdlib.h>

enum {
    MOST_TOP = AKIN_MAX_ATTENTION, /* This also bounds the sum over the queries of a window. */
    SELECTED_AT_ONCE = 1 << 17,
};

typedef enum { UPDATING, SENDING_WEIGHTS, SELECTING_WEIGHTS } stage;

/* The greatest weights of each query. A query collects up to twice as many candidates as it needs,
 * and then drops the worse half, which takes constant time for each row on average. */
typedef struct {
    size_t top;
    struct candidates {
        size_t count;
        akin_hit threshold; /* A worse candidate cannot be among the top. */
    } * of;
    akin_hit *hits; /* [queries][2 * top]: logarithms of weights, with row indices. */
} weight_selection;

static akin_status init_top(weight_selection *top_weights, size_t queries, size_t top,
                            akin_error *err) {
    *top_weights = (weight_selection){top, calloc(queries, sizeof *top_weights->of),
                                      calloc(queries * 2 * top, sizeof *top_weights->hits)};
    return top_weights->of && top_weights->hits
               ? AKIN_OK
               : akin_fail(err, AKIN_EXHAUSTED, "no memory for weights");
}

static void destroy_top(weight_selection *top_weights) {
    free(top_weights->of);
    free(top_weights->hits);
}

/* In a block of logarithms, NaN stands for a row that is no pattern. */
static void add_to_top(weight_selection *top_weights, const akin_matrix_block *block,
                       const float *logarithms) {
    for (size_t query = block->query; query < block->query + block->queries; query++) {
        struct candidates *candidates = &top_weights->of[query];
        akin_hit *list = top_weights->hits + query * 2 * top_weights->top;
        for (size_t row = block->row; row < block->row + block->rows; row++, logarithms++) {
            akin_hit hit = akin_make_hit(AKIN_DOT, *logarithms, (uint32_t)row);
            if (hit < candidates->threshold || isnan(*logarithms))
                continue;
            list[candidates->count++] = hit;
            if (candidates->count == 2 * top_weights->top)
                *candidates = (struct candidates){
                    top_weights->top,
                    akin_keep_greatest(list, candidates->count, top_weights->top)};
        }
    }
}

/* Returns a query's rows, greatest first, and resets it. They last until the next block. */
static const akin_hit *take_top(weight_selection *top_weights, size_t query, size_t *count) {
    akin_hit *list = top_weights->hits + query * 2 * top_weights->top;
    akin_sort_greatest_first(list, top_weights->of[query].count);
    *count = akin_min(top_weights->of[query].count, top_weights->top);
    top_weights->of[query] = (struct candidates){0};
    return list;
}

typedef struct {
    akin_read_request read_request;
    akin_hopfield_update update;
    akin_reply_room results;
    bool wants_all;
    size_t top;
    stage stage;
    akin_matrix_reply weights;
    akin_normaliser *normalisers;
    weight_selection top_weights;
    float *logarithms;
} hopfield_state;

static bool is_last_window(const akin_hopfield_update *update) {
    return update->first + update->count == update->queries.rows;
}

static void set_up_scan(hopfield_state *self) {
    const akin_hopfield_update *update = &self->update;
    akin_matrix_scan *scan = &self->weights.scan;
    for (size_t i = 0; i < update->count; i++)
        self->normalisers[i] = update->outcomes[i].normaliser;
    scan->queries = akin_vectors_of(update->before);
    scan->first_number = update->first;
    scan->block = (akin_matrix_block){0};
    self->weights.ends_reply = is_last_window(update);
    self->stage = self->wants_all ? SENDING_WEIGHTS : SELECTING_WEIGHTS;
}

static void send_results(hopfield_state *self) {
    const akin_hopfield_update *update = &self->update;
    akin_read_request *read_request = &self->read_request;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", update->first);
    akin_put_uint(&reply, "steps", update->steps);
    akin_put_bool(&reply, "settled", update->settled);
    akin_put_room(&reply, &read_request->space, "vectors", &self->results,
                  (size_t[]){update->count, update->queries.dim}, 2);
    if (self->normalisers && update->count)
        set_up_scan(self);
    akin_read_request_send(read_request, &reply, self->stage == UPDATING && is_last_window(update));
}

static void updated(akin_hopfield_update *update, const akin_error *error) {
    hopfield_state *self = AKIN_CONTAINER(update, hopfield_state, update);
    if (akin_read_request_continues(&self->read_request, error))
        send_results(self);
}

static void send_top_weights(hopfield_state *self) {
    akin_read_request *read_request = &self->read_request;
    int64_t counts[MOST_TOP];
    const akin_row *rows[MOST_TOP];
    float weights[MOST_TOP];
    size_t total = 0, queries = self->update.count;
    for (size_t query = 0, count; query < queries; query++) {
        const akin_hit *hits = take_top(&self->top_weights, query, &count);
        counts[query] = (int64_t)count;
        for (size_t i = 0; i < count; i++, total++) {
            rows[total] = read_request->slot_list.list.rows[akin_hit_ordinal(hits[i])];
            weights[total] = expf(akin_hit_score(AKIN_DOT, hits[i]));
        }
    }
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "first", self->update.first);
    akin_put_list(&reply, &read_request->space, "counts", AKIN_I64, counts, queries);
    akin_put_ids(&reply, &read_request->space, "ids", read_request->snapshot.view->ids,
                 (akin_row_list){rows, total});
    akin_put_list(&reply, &read_request->space, "scores", AKIN_F32, weights, total);
    akin_read_request_send(read_request, &reply, is_last_window(&self->update));
}

static void selected(akin_job *job) {
    hopfield_state *self = AKIN_CONTAINER(job, hopfield_state, weights.scan.job.job);
    akin_matrix_scan *scan = &self->weights.scan;
    if (!akin_read_request_continues(&self->read_request, akin_matrix_scan_absorb(scan)))
        return;
    add_to_top(&self->top_weights, &scan->block, self->logarithms);
    if (akin_matrix_scan_has_ended(scan))
        send_top_weights(self);
    else
        akin_read_request_pause(&self->read_request);
}

static akin_status select_weights(hopfield_state *self, akin_error *err) {
    akin_matrix_scan *scan = &self->weights.scan;
    const akin_backend *backend = self->read_request.request->service->backend;
    AKIN_TRY(akin_matrix_scan_prepare(scan, SELECTED_AT_ONCE, backend, err));
    scan->job.scores = akin_on_host(self->logarithms);
    akin_read_request_submit(&self->read_request, &scan->job.job, selected);
    return AKIN_OK;
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = read_request->request->state;
    if (self->wants_all && self->weights.ids_sent < read_request->slot_list.list.count) {
        akin_send_row_ids(&self->weights);
        return AKIN_OK;
    }
    if (self->stage != UPDATING && !akin_matrix_scan_has_ended(&self->weights.scan))
        return self->stage == SENDING_WEIGHTS ? akin_send_block(&self->weights, err)
                                              : select_weights(self, err);
    self->stage = UPDATING;
    size_t count = akin_hopfield_update_advance(&self->update);
    if (count == 0) {
        send_results(self);
        return AKIN_OK;
    }
    AKIN_TRY(akin_read_request_take_room(read_request, count * self->update.queries.dim,
                                         &self->results, err));
    return akin_hopfield_update_run(&self->update, self->results.output, err);
}

static akin_status read_keys(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = read_request->request->state;
    const akin_arguments *arguments = &read_request->request->arguments;
    akin_hopfield_update *update = &self->update;
    update->job.beta = arguments->beta.value;
    update->tolerance = arguments->tolerance.value;
    update->most_steps = arguments->steps;
    update->in_float64 = arguments->attention > 0;
    self->wants_all = arguments->attention == AKIN_ALL;
    self->top = self->wants_all ? 0 : arguments->attention;
    read_request->slot_list.order = arguments->attention ? AKIN_BY_ORDINAL : AKIN_NO_SLOT_LIST;
    return akin_get_dense_queries(read_request, &update->job.field, &update->queries, err);
}

static akin_status begin_weights(hopfield_state *self, akin_error *err) {
    const akin_hopfield_update *update = &self->update;
    self->normalisers = calloc(update->width, sizeof *self->normalisers);
    self->logarithms = self->top ? malloc(SELECTED_AT_ONCE * sizeof *self->logarithms) : NULL;
    if (!self->normalisers || (self->top && !self->logarithms))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for weights");
    self->weights =
        (akin_matrix_reply){&self->read_request, "attention",
                            .scan = {.normalisers = self->normalisers, .noun = "query"}};
    self->weights.scan.job = (akin_matrix_job){{.kind = &akin_attention_kind},
                                               update->job.table,
                                               update->job.patterns,
                                               update->job.field,
                                               1,
                                               AKIN_DOT,
                                               .beta = update->job.beta,
                                               .logarithms = self->top > 0};
    akin_matrix_scan_over(&self->weights.scan, &self->read_request.slot_list);
    return self->top ? init_top(&self->top_weights, update->width, self->top, err) : AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    hopfield_state *self = read_request->request->state;
    akin_hopfield_update *update = &self->update;
    akin_collection *collection = read_request->snapshot.collection;
    if (read_request->rows->rows == 0)
        return akin_fail(err, AKIN_INVALID, "there are no patterns, since \"%s\" has no rows%s",
                         collection->name,
                         read_request->snapshot.view->live->rows ? " that pass the filter" : "");
    update->collection = collection;
    update->done = updated;
    update->job.job.requester = &read_request->request->requester;
    update->job.table = &collection->table;
    update->job.patterns = read_request->rows;
    size_t bytes = akin_hopfield_update_size(update, self->top ? MOST_TOP / self->top : SIZE_MAX);
    AKIN_TRY(akin_request_reserve(read_request->request, bytes + (self->top ? AKIN_MIB : 0), err));
    return update->in_float64 ? begin_weights(self, err) : AKIN_OK;
}

static void destroy(akin_read_request *read_request) {
    hopfield_state *self = read_request->request->state;
    akin_hopfield_update_destroy(&self->update);
    akin_give_up_room(&self->results);
    akin_matrix_reply_destroy(&self->weights);
    destroy_top(&self->top_weights);
    free(self->normalisers);
    free(self->logarithms);
}

const akin_handler akin_hopfield_handler = AKIN_READ_HANDLER(
    hopfield_state, .read = read_keys, .begin = begin, .step = step, .destroy = destroy);
