/* search: one pass after another over one view, each answered as a part. The next pass waits for
 * the client to read, so a search of any size needs bounded memory and gives others their turn. */
#include "daemon/engine/verdict.h"
#include "daemon/ops/arguments.h"
#include "daemon/ops/reply_space.h"

#include <stdlib.h>

enum { DEFAULT_K = 10, HIT_BYTES = sizeof(int64_t) + sizeof(float) };

typedef struct {
    akin_request *request;
    akin_collection *collection;
    akin_view *view;
    akin_input queries;
    size_t answered, promised_bytes;
    akin_reply_space space;
    akin_search_job pass;
} search_state;

static void next_pass(akin_request *request);

static void let_go(search_state *self) {
    akin_shared_release(self->space.shared);
    akin_view_release(self->view);
    akin_collection_release(self->collection);
}

static void give_up(search_state *self, const akin_error *error) {
    let_go(self);
    akin_reply_error(self->request, error);
}

static akin_status check_queries(const search_state *self, akin_error *err) {
    for (size_t i = 0; i < self->pass.answered; i++) {
        if (self->pass.states[i].verdict == AKIN_SOUND)
            continue;
        akin_input query = akin_input_slice(&self->pass.queries, i, 1);
        return akin_verdict_fail(self->pass.states[i].verdict, "query", self->answered + i, &query,
                                 AKIN_F32, err);
    }
    return AKIN_OK;
}

static void put_hits(akin_writer *reply, search_state *self) {
    const akin_search_job *pass = &self->pass;
    size_t total = 0;
    akin_put_uint(reply, "first", self->answered);
    char *to = akin_put_values(reply, &self->space, "counts", AKIN_I64, pass->answered);
    for (size_t query = 0; to && query < pass->answered; query++) {
        int64_t count = pass->states[query].hits;
        to = mempcpy(to, &count, sizeof count);
        total += pass->states[query].hits;
    }
    to = akin_put_values(reply, &self->space, "ids", AKIN_I64, total);
    for (size_t query = 0; to && query < pass->answered; query++) {
        for (size_t i = 0; i < pass->states[query].hits; i++) {
            int64_t id = akin_hit_rank(pass->hits[query * pass->k + i]);
            to = mempcpy(to, &id, sizeof id);
        }
    }
    to = akin_put_values(reply, &self->space, "scores", AKIN_F32, total);
    for (size_t query = 0; to && query < pass->answered; query++) {
        for (size_t i = 0; i < pass->states[query].hits; i++) {
            float score =
                akin_hit_score(self->collection->spec.metric, pass->hits[query * pass->k + i]);
            to = mempcpy(to, &score, sizeof score);
        }
    }
}

static void count_work(akin_service *service, const akin_search_job *pass) {
    service->queries += pass->answered;
    for (size_t query = 0; query < pass->answered; query++)
        service->rescored_rows += pass->states[query].rescored;
}

static void passed(akin_job *job) {
    search_state *self = AKIN_CONTAINER(job, search_state, pass.job);
    akin_request *request = self->request;
    akin_error error = job->error;
    request->session->promised_bytes -= self->promised_bytes;
    if (error.status != AKIN_OK || check_queries(self, &error) != AKIN_OK) {
        free(self->pass.states);
        give_up(self, &error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    put_hits(&reply, self);
    count_work(request->service, &self->pass);
    free(self->pass.states);

    self->answered += self->pass.answered;
    if (self->answered == self->queries.rows) {
        let_go(self);
        akin_reply_end(request, &reply);
    } else if (akin_reply_part(request, &reply, &error) != AKIN_OK) {
        give_up(self, &error);
    } else if (request->session->parked) {
        akin_request_park(request, next_pass); /* Behind those that have waited. */
    } else {
        next_pass(request);
    }
}

static void next_pass(akin_request *request) {
    search_state *self = request->state;
    akin_session *session = request->session;
    if (session->closed) {
        give_up(self, &(akin_error){AKIN_UNAVAILABLE, true, "the connection has closed"});
    } else if (session->transport->is_congested(session)) {
        akin_request_park(request, next_pass);
    } else {
        self->pass.queries =
            akin_input_slice(&self->queries, self->answered, self->queries.rows - self->answered);
        self->pass.states = NULL;
        self->promised_bytes = akin_search_most_hits(&self->pass) * HIT_BYTES;
        session->promised_bytes += self->promised_bytes;
        akin_engine_submit(request->service->engine, &self->pass.job, passed);
    }
}

static akin_status search(akin_request *request, akin_error *err) {
    search_state *self = request->state;
    akin_collection *collection;
    uint64_t k = DEFAULT_K;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    AKIN_TRY(akin_get_uint(request->body, "k", 1, AKIN_MAX_K, &k, err));
    AKIN_TRY(akin_get_vectors(request, "queries", &self->queries, err));
    AKIN_TRY(akin_collection_check_dim(collection, self->queries.dim, "queries", err));
    AKIN_TRY(akin_get_reply_space(request, &self->space, err));
    akin_status status = akin_collection_view(collection, &self->view, err);
    if (status != AKIN_OK) {
        let_go(self);
        return status;
    }
    self->request = request;
    self->collection = akin_collection_hold(collection);
    self->pass.job.kind = &akin_search_kind;
    self->pass.job.abandoned = &request->session->closed;
    self->pass.table = &collection->table;
    self->pass.view = self->view;
    self->pass.k = (uint32_t)akin_min(k, self->view->rows);
    next_pass(request);
    return AKIN_OK;
}

static const akin_key keys[] = {
    {"name", true}, {"queries", true}, {"k", false}, {"reply_buffer", false}, {0},
};

const akin_op akin_op_search = {
    .name = "search", .keys = keys, .state_bytes = sizeof(search_state), .run = search};
