#include "client/lib/search_request.h"

#include "client/lib/arguments.h"
#include "client/lib/chain.h"
#include "client/lib/labels.h"
#include "client/lib/results.h"
#include "protocol/query_options.h"

/* These expand the table of options. What is 0 or NULL is left to the daemon's default. */
#define OR_FLAG(key, type, flag, ...) | (flag)
#define PUT_OPTION(key, type, flag, ...) PUT_##type(key, flag);
#define PUT_IF(given, put, key, value) ((given) ? put(request, #key, value) : (void)0)
#define PUT_BOOL(key, flag) PUT_IF((flag)&options->flags, akin_put_bool, key, true)
#define PUT_INTEGER(key, flag) PUT_IF(options->key, akin_put_uint, key, options->key)
#define PUT_NUMBER(key, flag) PUT_IF(options->key, akin_put_float, key, *options->key)
#define PUT_PATH(key, flag) akin__put_utf8(request, #key, options->key)

static akin_status read_options(const char *op, const char *name, const akin_search_options *given,
                                akin__search_request *out, akin_error *err) {
    *out = (akin__search_request){.op = op, .name = name};
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_search_options, given, &out->options, err));
    if (out->options.k > AKIN_MAX_K)
        return akin_fail(err, AKIN_INVALID, "k is %zu, but must be from 1 to %d", out->options.k,
                         AKIN_MAX_K);
    if (out->options.field && !out->options.chain)
        return akin_fail(err, AKIN_INVALID,
                         "`field` goes with `chain`; other queries use `fields`");
    return akin__check_flags(out->options.flags,
                             AKIN_WITH_ATTRIBUTES | AKIN_SKIP_UNKNOWN AKIN_QUERY_OPTIONS(OR_FLAG),
                             err);
}

akin_status akin__search_of(const char *name, const akin_matrix *queries,
                            const akin_search_options *options, akin__search_request *out,
                            akin_error *err) {
    const akin_search_options *own = &out->options;
    AKIN_TRY(read_options("search", name, options, out, err));
    if (own->chain && (queries || own->query_ids || own->fields))
        return akin_fail(err, AKIN_INVALID,
                         "with `chain`, `queries`, `query_ids` and `fields` must be NULL");
    if (own->chain)
        return akin__vectors_of_chain(own->chain, &out->vectors, err);
    if (own->fields && (queries || own->query_ids))
        return akin_fail(err, AKIN_INVALID,
                         "with `fields`, both `queries` and `query_ids` must be NULL");
    if (!own->fields && !queries == !own->query_ids)
        return akin_fail(err, AKIN_INVALID,
                         "either `queries` or `query_ids` must be NULL, and not both");
    AKIN_TRY(own->query_ids ? akin__check_ids(own->query_ids, err)
             : own->fields
                 ? akin__vectors_of_fields(own->fields, own->field_count, &out->vectors, err)
                 : akin__vectors_of_matrix(queries, &out->vectors, err));
    out->queries = own->query_ids ? own->query_ids->count : akin__vectors_rows(&out->vectors);
    return AKIN_OK;
}

akin_status akin__graph_of(const char *name, const akin_search_options *options,
                           akin__search_request *out, akin_error *err) {
    AKIN_TRY(read_options("graph", name, options, out, err));
    if (!out->options.query_ids && !out->options.fields && !out->options.chain &&
        !out->options.filters)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "for a graph, `query_ids`, `fields`, `chain` and `filters` must be NULL");
}

static void put_query_filters(akin_writer *request, const akin_filter *const *filters,
                              size_t queries) {
    akin_open_array(request, "filters");
    akin_error *flaw = akin__flaw(request);
    for (size_t i = 0; i < queries && akin__flaw(request); i++) {
        akin_open_map(request, NULL);
        akin__put_filter(request, filters[i]);
        akin_close_container(request);
        if (!akin__flaw(request))
            akin_error_set(flaw, flaw->status, "query %zu: %s", i, flaw->message);
    }
    akin_close_container(request);
}

static void put_options(akin_writer *request, const akin_search_options *options, size_t queries) {
    AKIN_QUERY_OPTIONS(PUT_OPTION)
    if (options->flags & AKIN_WITH_ATTRIBUTES && !options->keys)
        akin_put_bool(request, "attributes", true);
    if (options->flags & AKIN_SKIP_UNKNOWN)
        akin_put_bool(request, "skip_unknown", true);
    akin__put_weights(request, options->weights, options->weight_count);
    akin__put_keys(request, options->keys);
    akin__put_ids(request, "ids", options->query_ids);
    akin__put_utf8(request, "field", options->field);
    akin__put_filter(request, options->filter);
    if (options->filters)
        put_query_filters(request, options->filters, queries);
}

akin_status akin__build_search_request(akin_client *client, akin__call *call,
                                       const akin__search_request *search_request,
                                       size_t reply_bytes, akin_error *err) {
    const akin__vectors *vectors = &search_request->vectors;
    akin__staged staged[AKIN_MAX_FIELDS];
    size_t queries = search_request->queries;
    AKIN_TRY(akin__stage_vectors(client, call, vectors, staged, err));
    if (akin__vectors_is_chain(vectors) && search_request->options.filters)
        AKIN_TRY(akin__count_chain_rows(client, call, vectors, staged, &queries, err));
    akin__borrow_reply_buffer(client, call, reply_bytes);

    akin_writer *request = akin__request(client, call, search_request->op);
    akin_put_text(request, "name", search_request->name);
    if (call->output)
        akin__put_reply_buffer(request, call->output, 0, call->output->size);
    akin__put_vectors(request, "queries", vectors, staged);
    put_options(request, &search_request->options, queries);
    return AKIN_OK;
}
