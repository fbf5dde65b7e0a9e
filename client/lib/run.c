/* Runs a chain and returns its result. Only the daemon can tell how large that is, and a reply
 * buffer must hold all of it, so a dry request goes first if the result may be large. */
#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/chain.h"
#include "client/lib/columns.h"
#include "client/lib/connection.h"
#include "client/lib/results.h"

#include <stdlib.h>

struct akin_run_result {
    akin__tensor_info form;
    uint8_t *values, *owned;
    bool is_timed;
    double seconds[AKIN_MAX_CHAIN_STEPS];
};

typedef struct {
    akin__call call;
    akin__vectors chain;
    akin_run_options options;
    akin__results values;
    akin_run_result *result;
} run_state;

static bool is_dry(const run_state *self) {
    return self->options.flags & AKIN_RUN_DRY;
}

static bool lacks_room(const run_state *self) {
    return !is_dry(self) && self->options.out &&
           akin__tensor_bytes(&self->result->form) > self->options.out_bytes;
}

static akin_status take_form(run_state *self, const msgpack_object *part, akin_error *err) {
    akin_run_result *result = self->result;
    akin__tensor_info form;
    AKIN_TRY(akin_read_form(part, "the result", &form.type, &form.shape, err));
    if (result->form.type != AKIN_TYPE_DEFAULT)
        return form.type == result->form.type && akin_shapes_agree(&form.shape, &result->form.shape)
                   ? AKIN_OK
                   : akin_fail(err, AKIN_PROTOCOL, "its parts differ in type or shape");
    result->form = form;
    if (is_dry(self))
        return AKIN_OK;
    if (!self->options.out)
        result->owned = malloc(akin_max(akin__tensor_bytes(&form), 1));
    result->values = self->options.out ? self->options.out : result->owned;
    self->values.values = result->values;
    self->values.bytes = lacks_room(self) ? 0 : akin__tensor_bytes(&form);
    return result->values
               ? AKIN_OK
               : akin_fail(err, AKIN_EXHAUSTED, "no memory for a result of %s %s",
                           akin_type_name(form.type), akin_describe_shape(&form.shape).text);
}

static akin_status take_values(run_state *self, const msgpack_object *part, akin_error *err) {
    const akin__tensor_info *form = &self->result->form;
    akin_tensor tensor;
    akin_shape shape;
    uint64_t first = 0;
    const msgpack_object *values = akin_find(part, "values");
    if (!values)
        return akin_fail(err, AKIN_PROTOCOL, "the key \"values\" is missing");
    AKIN_TRY(akin__need_uint(part, "first", &first, err));
    AKIN_TRY(akin_read_shaped_tensor(values, "values", &tensor, &shape, err));
    AKIN_TRY(akin__locate("values", self->values.buffer, &tensor, err));
    if (tensor.type != form->type || first != self->values.filled / akin_type_size(form->type))
        return akin_fail(err, AKIN_PROTOCOL, "its parts do not cover the result in order");
    return akin__results_append(&self->values, &tensor, err);
}

static akin_status take_seconds(run_state *self, const msgpack_object *part, akin_error *err) {
    const msgpack_object_array *list = NULL;
    AKIN_TRY(akin_get_list(part, "seconds", &list, err));
    if (!list)
        return AKIN_OK;
    size_t count = 0;
    for (; count < akin_min(list->size, AKIN_MAX_CHAIN_STEPS); count++) {
        const msgpack_object *item = &list->ptr[count];
        if (item->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
            self->result->seconds[count] = (double)item->via.u64;
        else if (item->type == MSGPACK_OBJECT_FLOAT64 || item->type == MSGPACK_OBJECT_FLOAT32)
            self->result->seconds[count] = item->via.f64;
        else
            break;
    }
    self->result->is_timed = count == self->chain.chain.step_count;
    return self->result->is_timed
               ? AKIN_OK
               : akin_fail(err, AKIN_PROTOCOL, "\"seconds\" is not a number for each step");
}

/* Values that do not fit are passed over, so that the call can end with a plain refusal. */
static akin_status read_part(void *context, const msgpack_object *part, akin_error *err) {
    run_state *self = context;
    AKIN_TRY(take_form(self, part, err));
    if (is_dry(self) || lacks_room(self))
        return AKIN_OK;
    AKIN_TRY(take_values(self, part, err));
    return take_seconds(self, part, err);
}

static akin_status place_result(akin_client *client, run_state *self, const akin__staged *staged,
                                akin_error *err) {
    akin__results *values = &self->values;
    size_t known_bytes = self->options.out_bytes;
    *values = (akin__results){self->options.out, .bytes = known_bytes};
    if (known_bytes && akin__results_place_directly(values, client, staged, self->chain.count))
        return AKIN_OK;
    for (size_t i = 0; i < self->chain.count; i++)
        known_bytes += staged[i].buffer ? akin__matrix_bytes(&staged[i].matrix) : 0;
    if (client->is_forwarded || known_bytes <= AKIN__INLINE_BYTES)
        return AKIN_OK;

    akin__tensor_info form = {0};
    AKIN_TRY(akin__measure_chain(client, &self->call, &self->chain, staged, &form, err));
    values->size = akin__tensor_bytes(&form);
    if (values->size > AKIN__INLINE_BYTES)
        akin__pool_try_shared(client, values->size, &self->call.output);
    values->buffer = self->call.output;
    return AKIN_OK;
}

static akin_status ask(akin_client *client, run_state *self, akin_error *err) {
    akin__staged staged[AKIN_MAX_CHAIN_INPUTS];
    AKIN_TRY(akin__stage_vectors(client, &self->call, &self->chain, staged, err));
    if (!is_dry(self))
        AKIN_TRY(place_result(client, self, staged, err));
    akin_writer *request = akin__request(client, &self->call, "run");
    akin__put_chain(request, &self->chain.chain, staged);
    if (is_dry(self))
        akin_put_bool(request, "dry", true);
    if (self->options.profile)
        akin_put_uint(request, "profile", self->options.profile);
    AKIN_TRY(akin__results_ask(&self->values, client, &self->call, err));
    const akin__tensor_info *form = &self->result->form;
    if (lacks_room(self))
        return akin_fail(err, AKIN_INVALID,
                         "the result, %s %s, takes %zu bytes, but `out_bytes` is %zu",
                         akin_type_name(form->type), akin_describe_shape(&form->shape).text,
                         akin__tensor_bytes(form), self->options.out_bytes);
    return AKIN_OK;
}

akin_status akin_run(akin_client *client, const akin_chain *chain, const akin_run_options *options,
                     akin_run_result **out, akin_error *err) {
    run_state self = {.call = {.read = read_part, .context = &self}};
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__vectors_of_chain(chain, &self.chain, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_run_options, options, &self.options, err));
    AKIN_TRY(akin__check_flags(self.options.flags, AKIN_RUN_DRY, err));
    if (self.options.out_bytes && !self.options.out)
        return akin_fail(err, AKIN_INVALID, "with `out_bytes`, `out` must not be NULL");
    AKIN_TRY(akin__enter_to_write(client, err));
    self.result = calloc(1, sizeof *self.result);
    if (!self.result)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a result");
    akin_status status = ask(client, &self, err);
    akin__pool_trim(client);
    if (status == AKIN_OK)
        *out = self.result;
    else
        akin_run_result_free(self.result);
    return status;
}

akin_array akin_run_result_array(const akin_run_result *result) {
    if (!result)
        return (akin_array){0};
    akin_array array = {result->form.type, result->form.shape.rank, .data = result->values};
    memcpy(array.shape, result->form.shape.of, sizeof array.shape);
    return array;
}

const double *akin_run_result_seconds(const akin_run_result *result) {
    return result && result->is_timed ? result->seconds : NULL;
}

void akin_run_result_free(akin_run_result *result) {
    if (result)
        free(result->owned);
    free(result);
}
