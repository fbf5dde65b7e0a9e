/* The calls whose answers come as a stream, except for Hopfield updates. */

#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/part.h"
#include "client/lib/search_request.h"

akin_status akin_stream_next(akin_stream *stream, const akin_part **out, akin_error *err) {
    akin__cursor *cursor = (akin__cursor *)stream;
    AKIN__REQUIRE(stream);
    AKIN__REQUIRE(out);
    cursor->kind->discard(cursor->lent);
    cursor->lent = NULL;
    AKIN_TRY(akin__cursor_take(cursor, &cursor->lent, err));
    *out = akin__part_at(cursor->lent);
    return AKIN_OK;
}

void akin_stream_free(akin_stream *stream) {
    akin__cursor_free((akin__cursor *)stream);
}

static akin_status send_search_request(akin_client *client, akin__call *call,
                                       const void *search_request, akin_error *err) {
    return akin__send_search_request(client, call, search_request, 0, err);
}

akin_status akin_search_begin(akin_client *client, const char *name, const akin_matrix *queries,
                              const akin_search_options *options, akin_stream **out,
                              akin_error *err) {
    akin__search_request search_request;
    AKIN_TRY(akin__search_of(name, queries, options, &search_request, err));
    if (!search_request.options.chain)
        return akin__cursor_open(client, &akin__stream_parts, send_search_request, &search_request,
                                 out, err);
    AKIN_TRY(akin__enter_to_write(client, err));
    return akin__cursor_open_once(client, &akin__stream_parts, send_search_request, &search_request,
                                  out, err);
}

akin_status akin_graph_begin(akin_client *client, const char *name,
                             const akin_search_options *options, akin_stream **out,
                             akin_error *err) {
    akin__search_request search_request;
    AKIN_TRY(akin__graph_of(name, options, &search_request, err));
    return akin__cursor_open(client, &akin__stream_parts, send_search_request, &search_request, out,
                             err);
}

typedef struct {
    const char *name;
    float threshold;
    akin_dedupe_options options;
} dedupe;

static akin_status send_dedupe(akin_client *client, akin__call *call, const void *context,
                               akin_error *err) {
    const dedupe *self = context;
    akin_writer *request = akin__request(client, call, "dedupe");
    akin_put_text(request, "name", self->name);
    akin_put_float(request, "threshold", self->threshold);
    akin_put_bool(request, "clusters", self->options.flags & AKIN_DEDUPE_CLUSTERS);
    if (self->options.flags & AKIN_DEDUPE_DROP_LIST)
        akin_put_bool(request, "drop_list", true);
    akin__put_filter(request, self->options.filter);
    akin__put_weights(request, self->options.weights, self->options.weight_count);
    return akin__send(client, call, err);
}

akin_status akin_dedupe_begin(akin_client *client, const char *name, float threshold,
                              const akin_dedupe_options *options, akin_stream **out,
                              akin_error *err) {
    dedupe self = {.name = name, .threshold = threshold};
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_dedupe_options, options, &self.options, err));
    AKIN_TRY(
        akin__check_flags(self.options.flags, AKIN_DEDUPE_CLUSTERS | AKIN_DEDUPE_DROP_LIST, err));
    return akin__cursor_open(client, &akin__stream_parts, send_dedupe, &self, out, err);
}

typedef struct {
    const char *name;
    const akin_matrix *queries;
    akin_matrix_options options;
} matrix;

static akin_status send_matrix(akin_client *client, akin__call *call, const void *context,
                               akin_error *err) {
    const matrix *self = context;
    akin__staged staged;
    AKIN_TRY(akin__stage_all(client, call, self->queries, 1, &staged, err));
    akin_writer *request = akin__request(client, call, "matrix");
    akin_put_text(request, "name", self->name);
    akin__put_staged(request, "queries", &staged);
    akin_put_bool(request, "column_ids", self->options.flags & AKIN_MATRIX_COLUMN_IDS);
    akin__put_metric(request, self->options.metric);
    akin__put_utf8(request, "field", self->options.field);
    akin__put_filter(request, self->options.filter);
    return akin__send(client, call, err);
}

akin_status akin_matrix_begin(akin_client *client, const char *name, const akin_matrix *queries,
                              const akin_matrix_options *options, akin_stream **out,
                              akin_error *err) {
    matrix self = {.name = name, .queries = queries};
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__check_matrix(queries, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_matrix_options, options, &self.options, err));
    AKIN_TRY(akin__check_flags(self.options.flags, AKIN_MATRIX_COLUMN_IDS, err));
    return akin__cursor_open(client, &akin__stream_parts, send_matrix, &self, out, err);
}
