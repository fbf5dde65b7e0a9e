/* search, and graph, which is a search with every row as a query. hits_reply.h writes their
 * answers. */
#include "daemon/request/arguments.h"
#include "daemon/request/chains.h"
#include "daemon/request/hits_reply.h"
#include "daemon/request/tensors.h"

typedef struct {
    akin_hits_reply hits_reply;
    akin_chained chained;
} search_state;

static akin_chained *chained_of(akin_read_request *read_request) {
    return &AKIN_CONTAINER(read_request, search_state, hits_reply.read_request)->chained;
}

static akin_hits_reply *hits_reply_of(akin_read_request *read_request) {
    return AKIN_CONTAINER(read_request, akin_hits_reply, read_request);
}

static akin_status read_queries(akin_read_request *read_request, akin_queries *queries,
                                akin_error *err) {
    akin_request *request = read_request->request;
    const akin_collection *collection = read_request->snapshot.collection;
    if (request->arguments.ids) {
        queries->stored = request->operands.named;
        queries->count = queries->stored.count;
        return AKIN_OK;
    }
    akin_vectors *vectors = &queries->vectors;
    if (request->arguments.chain) {
        AKIN_TRY(akin_chained_read(request, "queries", chained_of(read_request), err));
        AKIN_TRY(akin_chained_bind(chained_of(read_request), request, collection, vectors, err));
    } else if (request->arguments.fields) {
        AKIN_TRY(akin_spec_check_has_fields(collection->name, &collection->spec, true, err));
        AKIN_TRY(akin_get_field_vectors(request, collection, vectors, err));
    } else {
        AKIN_TRY(akin_spec_check_has_fields(collection->name, &collection->spec, false, err));
        AKIN_TRY(akin_get_vectors(request, "queries", vectors->of, err));
        vectors->count = 1;
        vectors->rows = vectors->of[0].rows;
    }
    queries->count = vectors->rows;
    return akin_spec_check_vectors(collection->name, &collection->spec, vectors, "queries", err);
}

static akin_status read_filters(akin_hits_reply *self, akin_error *err) {
    const akin_operands *operands = &self->read_request.request->operands;
    size_t count = self->params.queries.count;
    self->params.own = operands->own;
    if (!operands->own || operands->own_count == count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"filters\" has %zu items for %zu queries; give one for each, or nil",
                     operands->own_count, count);
}

/* Reads the keys that search and graph share. */
static akin_status read_options(akin_hits_reply *self, akin_error *err) {
    const akin_request *request = self->read_request.request;
    const akin_collection *collection = self->read_request.snapshot.collection;
    const akin_query_options *options = &request->arguments.query;
    if (options->k == AKIN_ALL && options->group_by.size)
        return akin_fail(err, AKIN_INVALID, "grouping with a threshold needs a k as well");
    self->pick = request->operands.pick;
    return akin_get_weights(request, collection, self->params.queries.weights, err);
}

static akin_status read_search(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = hits_reply_of(read_request);
    AKIN_TRY(read_options(self, err));
    AKIN_TRY(read_queries(read_request, &self->params.queries, err));
    return read_filters(self, err);
}

static void queries_made(akin_chain_job *chain) {
    akin_read_request *read_request = chain->context;
    if (akin_read_request_continues(read_request, &chain->job.error))
        akin_read_request_step(read_request);
}

static akin_status begin_search(akin_read_request *read_request, akin_error *err) {
    return chained_of(read_request)->chain ? AKIN_OK : akin_begin_hits(read_request, err);
}

static akin_status step_search(akin_read_request *read_request, akin_error *err) {
    akin_chained *chained = chained_of(read_request);
    if (chained->chain && !chained->has_run) {
        chained->has_run = true;
        chained->chain->context = read_request;
        akin_chain_job_start(chained->chain, &read_request->request->requester, queries_made);
        return AKIN_OK;
    }
    if (chained->chain && !hits_reply_of(read_request)->executor)
        AKIN_TRY(akin_begin_hits(read_request, err));
    return akin_step_hits(read_request, err);
}

static void destroy_search(akin_read_request *read_request) {
    akin_destroy_hits(read_request);
    akin_chained_destroy(chained_of(read_request));
}

const akin_handler akin_search_handler =
    AKIN_READ_HANDLER(search_state, .read = read_search, .begin = begin_search, .step = step_search,
                      .destroy = destroy_search);

static akin_status read_graph(akin_read_request *read_request, akin_error *err) {
    read_request->slot_list.order = AKIN_BY_ORDINAL;
    return read_options(hits_reply_of(read_request), err);
}

static akin_status begin_graph(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = hits_reply_of(read_request);
    self->names_queries = self->params.in_background = true;
    self->params.queries.stored = read_request->slot_list.list;
    self->params.queries.count = read_request->slot_list.list.count;
    return akin_begin_hits(read_request, err);
}

const akin_handler akin_graph_handler =
    AKIN_READ_HANDLER(akin_hits_reply, .read = read_graph, .begin = begin_graph,
                      .step = akin_step_hits, .destroy = akin_destroy_hits);
