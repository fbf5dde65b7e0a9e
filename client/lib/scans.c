/* The calls that go over a collection and stream their answer: search, graph, dedupe and matrix. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/search_request.h"
#include "client/lib/stream.h"

static akin_status search_once(akin_client *client, const akin__search_request *search,
                               akin_stream **out, akin_error *err) {
    akin__call call = {0};
    AKIN__REQUIRE(out);
    AKIN_TRY((search->options.chain ? akin__enter_to_write : akin__enter)(client, err));
    AKIN_TRY(akin__build_search_request(client, &call, search, 0, err));
    return akin__stream_open(client, &call, out, err);
}

akin_status akin_search_begin(akin_client *client, const char *name, const akin_matrix *queries,
                              const akin_search_options *options, akin_stream **out,
                              akin_error *err) {
    akin__search_request search;
    AKIN_TRY(akin__search_of(name, queries, options, &search, err));
    if (search.options.chain)
        return search_once(client, &search, out, err);
    AKIN__RETURN_REPEATED(search_once, client, &search, out);
}

akin_status akin_graph_begin(akin_client *client, const char *name,
                             const akin_search_options *options, akin_stream **out,
                             akin_error *err) {
    akin__search_request search;
    AKIN_TRY(akin__graph_of(name, options, &search, err));
    AKIN__RETURN_REPEATED(search_once, client, &search, out);
}

static akin_status dedupe_once(akin_client *client, const char *name, float threshold,
                               const akin_dedupe_options *given, akin_stream **out,
                               akin_error *err) {
    akin_dedupe_options options;
    akin__call call = {0};
    AKIN__REQUIRE(out);
    AKIN_TRY(AKIN__READ_STRUCT(akin_dedupe_options, given, &options, err));
    AKIN_TRY(akin__check_flags(options.flags, AKIN_DEDUPE_CLUSTERS | AKIN_DEDUPE_DROP_LIST, err));
    AKIN_TRY(akin__enter(client, err));
    akin_writer *request = akin__request_about(client, &call, "dedupe", name);
    akin_put_float(request, "threshold", threshold);
    akin_put_bool(request, "clusters", options.flags & AKIN_DEDUPE_CLUSTERS);
    akin_put_bool(request, "drop_list", options.flags & AKIN_DEDUPE_DROP_LIST);
    akin__put_filter(request, options.filter);
    akin__put_weights(request, options.weights, options.weight_count);
    return akin__stream_open(client, &call, out, err);
}

akin_status akin_dedupe_begin(akin_client *client, const char *name, float threshold,
                              const akin_dedupe_options *options, akin_stream **out,
                              akin_error *err) {
    AKIN__RETURN_REPEATED(dedupe_once, client, name, threshold, options, out);
}

static akin_status matrix_once(akin_client *client, const char *name, const akin_matrix *queries,
                               const akin_matrix_options *given, akin_stream **out,
                               akin_error *err) {
    akin_matrix_options options;
    akin__call call = {0};
    akin__staged staged;
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__check_matrix(queries, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_matrix_options, given, &options, err));
    AKIN_TRY(akin__check_flags(options.flags, AKIN_MATRIX_COLUMN_IDS, err));
    AKIN_TRY(akin__enter(client, err));
    AKIN_TRY(akin__stage_all(client, &call, queries, 1, &staged, err));
    akin_writer *request = akin__request_about(client, &call, "matrix", name);
    akin__put_staged(request, "queries", &staged);
    akin_put_bool(request, "column_ids", options.flags & AKIN_MATRIX_COLUMN_IDS);
    akin__put_metric(request, options.metric);
    akin__put_utf8(request, "field", options.field);
    akin__put_filter(request, options.filter);
    return akin__stream_open(client, &call, out, err);
}

akin_status akin_matrix_begin(akin_client *client, const char *name, const akin_matrix *queries,
                              const akin_matrix_options *options, akin_stream **out,
                              akin_error *err) {
    AKIN__RETURN_REPEATED(matrix_once, client, name, queries, options, out);
}
