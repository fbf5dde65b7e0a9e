#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/results.h"

typedef struct {
    akin_pairs_options options;
    akin__results scores, field_scores;
    size_t fields; /* The number of fields, as the daemon counts them. */
} pairs_state;

static akin_status read_scores(void *context, const msgpack_object *reply, akin_error *err) {
    pairs_state *self = context;
    akin_tensor own;
    AKIN_TRY(akin__results_add(&self->scores, reply, "scores", err));
    if (!self->options.field_scores)
        return AKIN_OK;
    AKIN_TRY(akin_get_tensor(reply, "field_scores", &own, err));
    self->fields = own.dim;
    return own.dim == self->options.field_count
               ? akin__results_add(&self->field_scores, reply, "field_scores", err)
               : AKIN_OK;
}

static akin_status pairs_once(akin_client *client, const char *name, const akin_ids *ids,
                              const akin_pairs_options *given, float *scores, akin_error *err) {
    pairs_state self = {0};
    akin_pairs_options *options = &self.options;
    AKIN_TRY(akin__check_ids(ids, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_pairs_options, given, options, err));
    if (ids->count % 2)
        return akin_fail(err, AKIN_INVALID, "there are %zu ids, but a pair has two", ids->count);
    AKIN_TRY(akin__results_init(&self.scores, scores, ids->count / 2, 1, err));
    if (options->field_scores)
        AKIN_TRY(akin__results_init(&self.field_scores, options->field_scores, ids->count / 2,
                                    options->field_count, err));

    akin__call call = {.read = read_scores, .context = &self};
    akin__staged staged = {0};
    AKIN_TRY(akin__enter(client, err));
    if (ids->integers)
        AKIN_TRY(akin__stage_all(client, &call,
                                 &(akin_matrix){AKIN_I64, ids->count / 2, 2, ids->integers}, 1,
                                 &staged, err));
    /* Field scores would lie between the scores, so then the daemon cannot write to the caller's
     * array. */
    if (!options->field_scores)
        akin__results_place(&self.scores, client, &call, &staged, ids->integers != NULL);

    akin_writer *request = akin__request_about(client, &call, "pairs", name);
    if (options->field_scores)
        akin_put_bool(request, "field_scores", true);
    akin__put_metric(request, options->metric);
    akin__put_weights(request, options->weights, options->weight_count);
    if (ids->integers)
        akin__put_staged(request, "pairs", &staged);
    else
        akin__put_ids(request, "pairs", ids);
    AKIN_TRY(akin__results_ask(&self.scores, client, &call, err));
    if (!options->field_scores || self.fields == options->field_count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "`field_count` is %zu, but \"%s\" has %zu fields",
                     options->field_count, name, self.fields);
}

akin_status akin_pairs(akin_client *client, const char *name, const akin_ids *ids,
                       const akin_pairs_options *options, float *scores, akin_error *err) {
    AKIN__RETURN_REPEATED(pairs_once, client, name, ids, options, scores);
}
