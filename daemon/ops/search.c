/* search, and graph, which is a search with every row as a query. */
#include "daemon/ops/chains.h"
#include "daemon/ops/hits.h"
#include "daemon/request/arguments.h"
#include "daemon/request/tensors.h"

enum { DEFAULT_K = 10 };

typedef struct {
    akin_answering answering;
    akin_chained chained;
} search_state;

static akin_chained *chained_of(akin_read_request *read_request) {
    return &AKIN_CONTAINER(read_request, search_state, answering.read_request)->chained;
}

static akin_answering *answering_of(akin_read_request *read_request) {
    return AKIN_CONTAINER(read_request, akin_answering, read_request);
}

static akin_status read_queries(akin_read_request *read_request, akin_queries *queries,
                                akin_error *err) {
    akin_request *request = read_request->request;
    const akin_collection *collection = read_request->snapshot.collection;
    bool stored = akin_find(request->body, "ids"), has_fields = akin_find(request->body, "fields");
    bool has_chain = akin_find(request->body, "chain");
    if (stored + has_fields + has_chain + (akin_find(request->body, "queries") != NULL) != 1)
        return akin_fail(err, AKIN_INVALID, "search needs either \"queries\" or \"ids\"%s%s",
                         has_fields ? " or \"fields\"" : "", has_chain ? " or \"chain\"" : "");
    if (!has_chain && (akin_find(request->body, "inputs") || akin_find(request->body, "field")))
        return akin_fail(err, AKIN_INVALID, "\"inputs\" and \"field\" go with a \"chain\"");
    if (stored) {
        queries->stored = request->operands.named;
        queries->count = queries->stored.count;
        return AKIN_OK;
    }
    akin_vectors *vectors = &queries->vectors;
    if (has_chain) {
        AKIN_TRY(akin_chained_read(request, "queries", chained_of(read_request), err));
        AKIN_TRY(akin_chained_aim(chained_of(read_request), request, collection, vectors, err));
    } else {
        AKIN_TRY(akin_spec_check_form(collection->name, &collection->spec, has_fields, err));
        AKIN_TRY(has_fields ? akin_get_field_vectors(request, collection, vectors, err)
                            : akin_get_vectors(request, "queries", vectors->of, err));
    }
    queries->count = has_fields || has_chain ? vectors->rows : vectors->of[0].rows;
    return akin_spec_check_vectors(collection->name, &collection->spec, vectors, "queries", err);
}

static akin_status read_filters(akin_answering *self, akin_error *err) {
    const akin_operands *operands = &self->read_request.request->operands;
    size_t count = self->question.queries.count;
    self->question.own = operands->own;
    if (!operands->own || operands->own_count == count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"filters\" has %zu items for %zu queries; give one for each, or nil",
                     operands->own_count, count);
}

static akin_status read_grouping(const akin_request *request, akin_datum *out, akin_error *err) {
    const msgpack_object *path = akin_find(request->body, "group_by");
    if (!path)
        return AKIN_OK;
    if (path->type != MSGPACK_OBJECT_STR || path->via.str.size == 0)
        return akin_fail(err, AKIN_INVALID, "\"group_by\" must be the name of an attribute");
    *out = (akin_datum){AKIN_TEXT, path->via.str.size, .bytes = (const uint8_t *)path->via.str.ptr};
    return AKIN_OK;
}

/* The keys that both ops have. */
static akin_status read_wishes(akin_answering *self, akin_error *err) {
    const akin_request *request = self->read_request.request;
    const akin_collection *collection = self->read_request.snapshot.collection;
    akin_question *question = &self->question;
    AKIN_TRY(akin_get_threshold(request, question, err));
    uint64_t k = question->has_threshold ? AKIN_EVERY_HIT : DEFAULT_K;
    AKIN_TRY(akin_get_uint(request->body, "k", 1, AKIN_MAX_K, &k, err));
    question->k = k;
    AKIN_TRY(read_grouping(request, &question->group_by, err));
    if (k == AKIN_EVERY_HIT && question->group_by.kind != AKIN_NULL)
        return akin_fail(err, AKIN_INVALID, "grouping with a threshold needs a k as well");
    AKIN_TRY(akin_get_weights(request, collection, question->queries.weights, err));
    self->pick = request->operands.pick;
    return akin_get_wish_for_field_scores(request, collection, &self->wants_field_scores, err);
}

static akin_status read_search(akin_read_request *read_request, akin_error *err) {
    akin_answering *self = answering_of(read_request);
    AKIN_TRY(read_wishes(self, err));
    AKIN_TRY(read_queries(read_request, &self->question.queries, err));
    return read_filters(self, err);
}

static void queries_made(akin_chain_job *chain) {
    akin_read_request *read_request = chain->context;
    if (akin_read_request_survives(read_request, &chain->job.error))
        akin_read_request_go_on(read_request);
}

static akin_status begin_search(akin_read_request *read_request, akin_error *err) {
    return chained_of(read_request)->chain ? AKIN_OK : akin_begin_hits(read_request, err);
}

static akin_status go_on_with_search(akin_read_request *read_request, akin_error *err) {
    akin_chained *chained = chained_of(read_request);
    if (chained->chain && !chained->has_run) {
        chained->has_run = true;
        chained->chain->context = read_request;
        akin_chain_job_start(chained->chain, &read_request->request->requester, queries_made);
        return AKIN_OK;
    }
    if (chained->chain && !answering_of(read_request)->finder)
        AKIN_TRY(akin_begin_hits(read_request, err));
    return akin_go_on_with_hits(read_request, err);
}

static void destroy_search(akin_read_request *read_request) {
    akin_destroy_hits(read_request);
    akin_chained_destroy(chained_of(read_request));
}

static akin_status search(akin_request *request, akin_error *err) {
    static const akin_read_request_kind kind = {NULL, read_search, begin_search, go_on_with_search,
                                                destroy_search};
    return akin_start_read(request, &kind, err);
}

static const akin_key search_keys[] = {
    {"name", true},
    {"queries", false},
    {"ids", false},
    {"k", false},
    {"where", false},
    {"only", false},
    {"exclude", false},
    {"filters", false},
    {"group_by", false},
    {"attributes", false},
    {"reply_buffer", false},
    {"threshold", false},
    {"fields", false},
    {"weights", false},
    {"field_scores", false},
    {"chain", false},
    {"inputs", false},
    {"field", false},
    {0},
};

const akin_op akin_op_search = {.name = "search",
                                .keys = search_keys,
                                .state_bytes = sizeof(search_state),
                                .prepare = akin_prepare_read,
                                .run = search,
                                .halt = akin_halt_read_request};

static akin_status read_graph(akin_read_request *read_request, akin_error *err) {
    read_request->slot_list.order = AKIN_BY_ORDINAL;
    return read_wishes(answering_of(read_request), err);
}

static akin_status begin_graph(akin_read_request *read_request, akin_error *err) {
    akin_answering *self = answering_of(read_request);
    self->names_queries = self->question.in_background = true;
    self->question.queries.stored = read_request->slot_list.list;
    self->question.queries.count = read_request->slot_list.list.count;
    return akin_begin_hits(read_request, err);
}

static akin_status graph(akin_request *request, akin_error *err) {
    static const akin_read_request_kind kind = {NULL, read_graph, begin_graph, akin_go_on_with_hits,
                                                akin_destroy_hits};
    return akin_start_read(request, &kind, err);
}

static const akin_key graph_keys[] = {
    {"name", true},          {"k", false},
    {"threshold", false},    {"where", false},
    {"only", false},         {"exclude", false},
    {"group_by", false},     {"attributes", false},
    {"weights", false},      {"field_scores", false},
    {"reply_buffer", false}, {0},
};

const akin_op akin_op_graph = {.name = "graph",
                               .keys = graph_keys,
                               .state_bytes = sizeof(akin_answering),
                               .prepare = akin_prepare_read,
                               .run = graph,
                               .halt = akin_halt_read_request};
