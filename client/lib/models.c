/* Adding fusion models, and fuse_state. */

#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/connection.h"
#include "client/lib/results.h"
#include "client/lib/vectors.h"

akin_status akin_model_add(akin_client *client, const char *model, const akin_matrix *gate,
                           const akin_matrix *experts, size_t count, akin_error *err) {
    akin_matrix all[1 + AKIN_MAX_FIELDS];
    akin__staged staged[AKIN_COUNT(all)];
    AKIN_TRY(akin__check_name(model, err));
    AKIN__REQUIRE(gate);
    if (!experts || count < 1 || count > AKIN_MAX_FIELDS)
        return akin_fail(err, AKIN_INVALID, "a model has 1 to %d experts", AKIN_MAX_FIELDS);
    for (size_t i = 0; i <= count; i++) {
        all[i] = i ? experts[i - 1] : *gate;
        AKIN_TRY(akin__check_matrix(&all[i], err));
    }
    AKIN_TRY(akin__enter_to_write(client, err));

    akin__call call = {.commits = true};
    AKIN_TRY(akin__stage_all(client, &call, all, 1 + count, staged, err));
    akin_writer *request = akin__request(client, &call, "add_model");
    akin_put_text(request, "model", model);
    akin__put_staged(request, "gate", staged);
    akin_open_array(request, "experts");
    for (size_t i = 1; i <= count; i++)
        akin__put_staged(request, NULL, &staged[i]);
    akin_close_container(request);
    akin_status status = akin__round_trip(client, &call, err);
    akin__pool_trim(client);
    return status;
}

typedef struct {
    akin__results results;
    uint64_t expected, columns;
} fuse_state;

/* Vectors of another width are passed over, so that the call can end with a plain refusal. */
static akin_status read_fused(void *context, const msgpack_object *reply, akin_error *err) {
    fuse_state *self = context;
    AKIN_TRY(akin__need_uint(reply, "columns", &self->columns, err));
    return self->columns == self->expected
               ? akin__results_add(&self->results, reply, "vectors", err)
               : AKIN_OK;
}

static akin_status fuse_once(akin_client *client, const char *model, const akin_matrix *inputs,
                             size_t count, float *out, size_t out_dim, akin_error *err) {
    akin__vectors vectors;
    akin__staged staged[AKIN_MAX_FIELDS];
    fuse_state self = {.expected = out_dim};
    akin__call call = {.read = read_fused, .context = &self};
    AKIN_TRY(akin__vectors_of_inputs(model, inputs, count, &vectors, err));
    AKIN_TRY(akin__results_init(&self.results, out, akin__vectors_rows(&vectors), out_dim, err));
    AKIN_TRY(akin__enter(client, err));
    AKIN_TRY(akin__stage_all(client, &call, vectors.of, count, staged, err));
    akin__results_place(&self.results, client, &call, staged, count);
    akin__put_vectors(akin__request(client, &call, "fuse"), NULL, &vectors, staged);
    akin_status status = akin__results_ask(&self.results, client, &call, err);
    if (!self.columns || self.columns == out_dim)
        return status;
    return akin_fail(err, AKIN_INVALID, "the model \"%s\" gives %zu columns, not %zu", model,
                     (size_t)self.columns, out_dim);
}

akin_status akin_fuse(akin_client *client, const char *model, const akin_matrix *inputs,
                      size_t count, float *out, size_t out_dim, akin_error *err) {
    AKIN__RETURN_REPEATED(fuse_once, client, model, inputs, count, out, out_dim);
}
