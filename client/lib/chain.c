#include "client/lib/chain.h"

#include "client/json/scan.h"
#include "client/lib/arguments.h"
#include "protocol/tensor.h"

_Static_assert(AKIN_MAX_CHAIN_INPUTS <= AKIN_MAX_FIELDS, "akin__vectors holds a chain's inputs");

static akin_status read_input(const akin_array *array, akin_matrix *out, akin_error *err) {
    akin_shape shape = {.rank = array->rank};
    if (akin_type_size(array->type) == 0)
        return akin_fail(err, AKIN_INVALID, "%d is no type; use " AKIN_KERNEL_TYPES,
                         (int)array->type);
    if (array->rank > AKIN_MAX_RANK)
        return akin_fail(err, AKIN_INVALID, "the rank is %zu; use 0 to %d", array->rank,
                         AKIN_MAX_RANK);
    memcpy(shape.of, array->shape, shape.rank * sizeof *shape.of);
    if (!akin_shape_is_allowed(&shape))
        return akin_fail(err, AKIN_LIMIT,
                         "the shape is %s, but its sizes must multiply to under 2^31",
                         akin_describe_shape(&shape).text);
    *out = (akin_matrix){array->type, akin_shape_values(&shape), 1, array->data};
    if (out->rows && !out->data)
        return akin_fail(err, AKIN_INVALID, "an array of %s must not have NULL for its data",
                         akin_describe_shape(&shape).text);
    return AKIN_OK;
}

static akin_status check_step(const akin_chain_step *step, akin_error *err) {
    akin_error flaw;
    AKIN__REQUIRE(step->kernel);
    AKIN_TRY(akin__check_name(step->kernel, err));
    if (step->input_count)
        AKIN__REQUIRE(step->inputs);
    if (step->params && akin_json_copy_map(step->params, NULL, NULL, &flaw) != AKIN_OK)
        return akin_fail(err, flaw.status, "`params` takes JSON, such as {\"axis\": 0}, but %s",
                         flaw.message);
    return akin__check_flags(step->flags, 0, err);
}

akin_status akin__vectors_of_chain(const akin_chain *chain, akin__vectors *out, akin_error *err) {
    akin_chain own;
    akin_error flaw;
    AKIN__REQUIRE(chain);
    AKIN_TRY(AKIN__READ_STRUCT(akin_chain, chain, &own, err));
    if (!own.steps || own.step_count < 1 || own.step_count > AKIN_MAX_CHAIN_STEPS)
        return akin_fail(err, AKIN_INVALID, "a chain has 1 to %d steps", AKIN_MAX_CHAIN_STEPS);
    if (own.input_count > (own.inputs ? AKIN_MAX_CHAIN_INPUTS : 0))
        return akin_fail(err, AKIN_INVALID, "a chain has an array of up to %d inputs",
                         AKIN_MAX_CHAIN_INPUTS);
    *out = (akin__vectors){.count = own.input_count, .chain = own};
    for (size_t i = 0; i < own.input_count; i++)
        if (read_input(&own.inputs[i], &out->of[i], &flaw) != AKIN_OK)
            return akin_fail(err, flaw.status, "inputs[%zu]: %s", i, flaw.message);
    for (size_t i = 0; i < own.step_count; i++)
        if (check_step(&own.steps[i], &flaw) != AKIN_OK)
            return akin_fail(err, flaw.status, "steps[%zu]: %s", i, flaw.message);
    return AKIN_OK;
}

static akin_status read_tensor_info(void *context, const msgpack_object *reply, akin_error *err) {
    akin__tensor_info *form = context;
    return akin_read_form(reply, "the result", &form->type, &form->shape, err);
}

akin_status akin__measure_chain(akin_client *client, akin__call *call, const akin__vectors *chain,
                                const akin__staged *staged, akin__tensor_info *out,
                                akin_error *err) {
    akin__call dry = {.read = read_tensor_info, .context = out, .runs_kernels = true};
    akin_writer *request = akin__request(client, &dry, "run");
    akin__put_chain(request, &chain->chain, staged);
    akin_put_bool(request, "dry", true);
    akin_status status = akin__round_trip(client, &dry, err);
    if (status != AKIN_OK)
        akin__end_call(client, call);
    return status;
}

akin_status akin__count_chain_rows(akin_client *client, akin__call *call,
                                   const akin__vectors *chain, const akin__staged *staged,
                                   size_t *out, akin_error *err) {
    akin__tensor_info form = {0};
    AKIN_TRY(akin__measure_chain(client, call, chain, staged, &form, err));
    *out = form.shape.rank == 2 ? form.shape.of[0] : 1;
    if (form.shape.rank == 1 || form.shape.rank == 2)
        return AKIN_OK;
    akin__end_call(client, call);
    return akin_fail(err, AKIN_INVALID, "the chain gives %s, but must give one vector or a matrix",
                     akin_describe_shape(&form.shape).text);
}
