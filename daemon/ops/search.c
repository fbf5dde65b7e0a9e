/* search, and graph, which is a search with every row as a query. hits_reply.h writes their
 * answers. */
#include "daemon/request/arguments.h"
#include "daemon/request/hits_reply.h"
#include "daemon/request/tensors.h"
#include "daemon/request/vector_source.h"

typedef struct {
    akin_hits_reply hits_reply;
    akin_vector_source *source; /* NULL unless a chain makes the queries. */
} search_state;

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
        search_state *self = request->state;
        AKIN_TRY(akin_chain_source_new(request, "queries", &self->source, err));
        AKIN_TRY(akin_vectors_for_field(request, collection, self->source->vectors, vectors, err));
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

static akin_status read_options(akin_hits_reply *self, akin_error *err) {
    const akin_request *request = self->read_request.request;
    const akin_collection *collection = self->read_request.snapshot.collection;
    const akin_query_options *options = &request->arguments.query;
    if (options->k == AKIN_ALL && options->group_by.size)
        return akin_fail(err, AKIN_INVALID, "grouping with a threshold needs a k as well");
    if (options->k == AKIN_ALL && options->offset)
        return akin_fail(err, AKIN_INVALID, "an offset with a threshold needs a k as well");
    if (options->k != AKIN_ALL && (options->k + options->offset) * options->per_group > AKIN_MAX_K)
        return akin_fail(err, AKIN_INVALID, "%s must be at most %d; ask for fewer hits",
                         options->per_group == 1 ? "k + offset"
                         : options->offset       ? "(k + offset) * per_group"
                                                 : "k * per_group",
                         AKIN_MAX_K);
    return akin_get_weights(request, collection, self->params.queries.weights, err);
}

static akin_status read_search(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = read_request->request->state;
    AKIN_TRY(read_options(self, err));
    AKIN_TRY(read_queries(read_request, &self->params.queries, err));
    akin_operands *operands = &read_request->request->operands;
    if (read_request->request->arguments.filter_ids) {
        akin_input ids;
        AKIN_TRY(akin_get_input(read_request->request, "filter_ids", &ids, err));
        AKIN_TRY(akin_lookup_set_packed(&operands->lookup, &ids, err));
    }
    self->params.own = operands->own;
    if (!operands->own || operands->own_count == self->params.queries.count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"filters\" has %zu items for %zu queries; give one for each, or nil",
                     operands->own_count, self->params.queries.count);
}

static void queries_made(void *state, size_t rows, const akin_error *error) {
    (void)rows;
    akin_read_request *read_request = state;
    if (akin_read_request_continues(read_request, error))
        akin_read_request_begin(read_request, akin_begin_hits);
}

/* Closes the gaps that unknown ids have left among the queries' own filters. */
static void keep_known_queries(akin_hits_reply *self) {
    const akin_operands *operands = &self->read_request.request->operands;
    self->params.queries.stored = operands->named;
    self->params.queries.count = operands->named.count;
    for (size_t i = 0; operands->own && i < operands->named.count; i++) {
        akin_criteria displaced = operands->own[i];
        operands->own[i] = operands->own[operands->places[i]];
        operands->own[operands->places[i]] = displaced;
    }
}

static akin_status begin_search(akin_read_request *read_request, akin_error *err) {
    search_state *self = read_request->request->state;
    if (read_request->request->operands.places)
        keep_known_queries(&self->hits_reply);
    return self->source ? AKIN_OK : akin_begin_hits(read_request, err);
}

static akin_status step_search(akin_read_request *read_request, akin_error *err) {
    const search_state *self = read_request->request->state;
    if (self->hits_reply.executor)
        return akin_step_hits(read_request, err);
    self->source->done = queries_made;
    self->source->make(self->source);
    return AKIN_OK;
}

static void destroy_search(akin_read_request *read_request) {
    const search_state *self = read_request->request->state;
    akin_destroy_hits(read_request);
    if (self->source)
        self->source->free(self->source);
}

const akin_handler akin_search_handler =
    AKIN_READ_HANDLER(search_state, .read = read_search, .begin = begin_search, .step = step_search,
                      .destroy = destroy_search, .defers_filter = true);

static akin_status read_graph(akin_read_request *read_request, akin_error *err) {
    read_request->slot_list.order = AKIN_BY_ORDINAL;
    return read_options(read_request->request->state, err);
}

static akin_status begin_graph(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = read_request->request->state;
    self->names_queries = self->params.in_background = true;
    self->params.queries.stored = read_request->slot_list.list;
    self->params.queries.count = read_request->slot_list.list.count;
    return akin_begin_hits(read_request, err);
}

const akin_handler akin_graph_handler =
    AKIN_READ_HANDLER(akin_hits_reply, .read = read_graph, .begin = begin_graph,
                      .step = akin_step_hits, .destroy = akin_destroy_hits);
