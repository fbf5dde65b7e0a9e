#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/results.h"
#include "client/lib/stream.h"

typedef struct {
    const char *name;
    const akin_matrix *queries;
    akin_hopfield_options options;
    akin__results results; /* Unused if the answer is streamed. */
    akin_hopfield_result result;
} update;

static akin_status read_options(update *self, const akin_hopfield_options *options,
                                akin_error *err) {
    AKIN_TRY(akin__check_matrix(self->queries, err));
    AKIN__REQUIRE(options);
    return AKIN__READ_STRUCT(akin_hopfield_options, options, &self->options, err);
}

static akin_status build(akin_client *client, akin__call *call, update *self, akin_error *err) {
    const akin_hopfield_options *options = &self->options;
    akin__staged staged;
    AKIN_TRY(akin__enter(client, err));
    AKIN_TRY(akin__stage_all(client, call, self->queries, 1, &staged, err));
    if (self->results.values)
        akin__results_place(&self->results, client, call, &staged, 1);
    akin_writer *request = akin__request_about(client, call, "hopfield", self->name);
    akin__put_staged(request, "queries", &staged);
    akin_put_float(request, "beta", options->beta);
    if (options->steps)
        akin_put_uint(request, "steps", options->steps);
    if (options->tolerance != 0)
        akin_put_float(request, "tolerance", options->tolerance);
    if (options->attention == AKIN_ALL_ATTENTION)
        akin_put_bool(request, "attention", true);
    else if (options->attention)
        akin_put_uint(request, "attention", options->attention);
    akin__put_utf8(request, "field", options->field);
    akin__put_filter(request, options->filter);
    return AKIN_OK;
}

static akin_status read_vectors(void *context, const msgpack_object *reply, akin_error *err) {
    update *self = context;
    uint64_t steps = 0;
    bool settled = false;
    AKIN_TRY(akin__need_uint(reply, "steps", &steps, err));
    AKIN_TRY(akin_get_bool(reply, "settled", &settled, err));
    self->result.steps = akin_max(self->result.steps, steps);
    self->result.unsettled |= steps && self->options.tolerance != 0 && !settled;
    return akin__results_add(&self->results, reply, "vectors", err);
}

static akin_status update_once(akin_client *client, update *self, akin_error *err) {
    akin__call call = {.read = read_vectors, .context = self};
    /* Once results have come, they may have taken the place of the queries. */
    if (self->results.filled && self->results.values == self->queries->data)
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "the daemon was lost after some queries were overwritten");
    self->results.filled = 0;
    AKIN_TRY(build(client, &call, self, err));
    return akin__results_ask(&self->results, client, &call, err);
}

static akin_status run(akin_client *client, update *self, akin_error *err) {
    AKIN__RETURN_REPEATED(update_once, client, self);
}

akin_status akin_hopfield(akin_client *client, const char *name, const akin_matrix *queries,
                          const akin_hopfield_options *options, float *out,
                          akin_hopfield_result *result, akin_error *err) {
    update self = {name, .queries = queries};
    AKIN_TRY(read_options(&self, options, err));
    AKIN_TRY(akin__check_size("akin_hopfield_result", result, err));
    if (self.options.attention)
        return akin_fail(err, AKIN_INVALID, "the weights come only from akin_hopfield_begin");
    AKIN_TRY(akin__results_init(&self.results, out, queries->rows, queries->dim, err));
    AKIN_TRY(run(client, &self, err));
    akin__fill_struct(result, &self.result, sizeof self.result);
    return AKIN_OK;
}

static akin_status stream_once(akin_client *client, update *self, akin_stream **out,
                               akin_error *err) {
    akin__call call = {0};
    AKIN__REQUIRE(out);
    AKIN_TRY(build(client, &call, self, err));
    return akin__stream_open(client, &call, out, err);
}

akin_status akin_hopfield_begin(akin_client *client, const char *name, const akin_matrix *queries,
                                const akin_hopfield_options *options, akin_stream **out,
                                akin_error *err) {
    update self = {name, .queries = queries};
    AKIN_TRY(read_options(&self, options, err));
    AKIN__RETURN_REPEATED(stream_once, client, &self, out);
}
