#include "daemon/request/chains.h"

#include "daemon/request/tensors.h"
#include "daemon/request/vector_source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* An estimate of what a step takes: its instructions, its plan and its use of a module. */
#define STEP_BYTES (6 * AKIN_KIB)

_Static_assert(sizeof((akin_arguments){0}).kernel == AKIN_LONGEST_NAME + 1,
               "the table allows every kernel's name");

static bool read_integer(const msgpack_object *value, int64_t *out) {
    *out = value->via.i64;
    return value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
           (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= INT64_MAX);
}

static bool copy_text(const msgpack_object *value, char *out, size_t capacity) {
    if (value->type != MSGPACK_OBJECT_STR || value->via.str.size >= capacity)
        return false;
    memcpy(out, value->via.str.ptr, value->via.str.size);
    out[value->via.str.size] = 0;
    return strlen(out) == value->via.str.size;
}

static akin_status read_value(const akin_param_def *param, const msgpack_object *value,
                              akin_param_value *out, akin_error *err) {
    char text[64];
    int64_t integer;
    if (read_integer(value, &integer))
        return akin_param_from_integer(param, integer, out, err);
    if (value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64)
        return akin_param_from_number(param, value->via.f64, out, err);
    if (value->type == MSGPACK_OBJECT_BOOLEAN &&
        (param->kind == AKIN_PARAM_SWITCH || param->kind == AKIN_PARAM_NUMBER))
        return akin_param_from_integer(param, value->via.boolean, out, err);
    if (copy_text(value, text, sizeof text))
        return akin_param_from_text(param, text, out, err);
    if (value->type != MSGPACK_OBJECT_ARRAY || param->kind != AKIN_PARAM_SIZES ||
        value->via.array.size > AKIN_MAX_RANK)
        return akin_param_refuse(param, err);
    *out = (akin_param_value){.count = value->via.array.size, .is_set = true};
    for (size_t i = 0; i < out->count; i++)
        if (!read_integer(&value->via.array.ptr[i], &out->integers[i]))
            return akin_param_refuse(param, err);
    return AKIN_OK;
}

static akin_status refuse_param(const akin_kernel_def *def, const char *name, akin_error *err) {
    char names[sizeof err->message / 2] = "";
    for (size_t i = 0, at = 0; def->params[i].name && at < sizeof names; i++)
        at += (size_t)snprintf(names + at, sizeof names - at, "%s%s", i ? ", " : "",
                               def->params[i].name);
    return akin_fail(err, AKIN_INVALID, "it has no parameter \"%s\"; it has %s", name,
                     names[0] ? names : "none");
}

static akin_status read_params(const msgpack_object *map, akin_call *call, akin_error *err) {
    for (size_t i = 0; map && i < map->via.map.size; i++) {
        if (i == 2 * (size_t)AKIN_MOST_PARAMS) /* Those that are nil could repeat without end. */
            return akin_fail(err, AKIN_INVALID, "\"params\" names parameters more than once");
        const msgpack_object_kv *item = &map->via.map.ptr[i];
        char name[AKIN_LONGEST_NAME + 1];
        if (!copy_text(&item->key, name, sizeof name))
            return akin_fail(err, AKIN_INVALID, "the keys of \"params\" must be names");
        size_t index = akin_kernel_find_param(call->def, name);
        if (index == AKIN_MOST_PARAMS && strcmp(name, "dim") == 0)
            index = akin_kernel_find_param(call->def, "axis");
        if (index == AKIN_MOST_PARAMS)
            return refuse_param(call->def, name, err);
        if (item->val.type == MSGPACK_OBJECT_NIL)
            continue;
        if (call->values[index].is_given)
            return akin_fail(err, AKIN_INVALID, "the parameter \"%s\" is given twice",
                             call->def->params[index].name);
        AKIN_TRY(read_value(&call->def->params[index], &item->val, &call->values[index], err));
        call->values[index].is_given = true;
    }
    return AKIN_OK;
}

static akin_status take_operand(const akin_chain_job *chain, int64_t number, akin_call *call,
                                akin_error *err) {
    if (call->count == AKIN_MOST_OPERANDS)
        return akin_fail(err, AKIN_INVALID, "no kernel takes over %d inputs", AKIN_MOST_OPERANDS);
    if (number >= (int64_t)chain->input_count)
        return akin_fail(err, AKIN_INVALID,
                         "it names input %" PRId64 ", but the request has %zu, numbered from 0",
                         number, chain->input_count);
    if (number < -(int64_t)chain->step_count)
        return akin_fail(err, AKIN_INVALID,
                         "it names the result %" PRId64 ", but %zu step%s before it", number,
                         chain->step_count, chain->step_count == 1 ? " comes" : "s come");
    call->inputs[call->count++] = number < 0
                                      ? chain->steps[(int64_t)chain->step_count + number].result
                                      : chain->inputs[number].var;
    return AKIN_OK;
}

static akin_status read_operands(const akin_chain_job *chain, const msgpack_object *inputs,
                                 akin_call *call, akin_error *err) {
    const msgpack_object_array *list = inputs ? &inputs->via.array : NULL;
    size_t count = list ? list->size : chain->step_count ? 1 : chain->input_count;
    for (size_t i = 0; i < count; i++) {
        int64_t number = chain->step_count ? -1 : (int64_t)i;
        if (list && !read_integer(&list->ptr[i], &number))
            return akin_fail(err, AKIN_INVALID, "its \"inputs\" must be a list of integers");
        AKIN_TRY(take_operand(chain, number, call, err));
    }
    return AKIN_OK;
}

static akin_status read_step(akin_chain_job *chain, const msgpack_object *step, bool is_alone,
                             akin_error *err) {
    akin_arguments arguments = {0};
    const char *name = arguments.kernel;
    akin_registered *kernel;
    size_t number = chain->step_count + 1;
    if (step->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "step %zu of the chain must be a map", number);
    AKIN_TRY(akin_read_keys(step, "a step", akin_step_keys, NULL, &arguments, err));
    AKIN_TRY(akin_registry_find(chain->registry, name, &kernel, err));
    akin_call call = {.def = kernel->def};
    if (read_operands(chain, arguments.inputs, &call, err) == AKIN_OK &&
        read_params(arguments.params, &call, err) == AKIN_OK &&
        akin_chain_job_add_step(chain, kernel, &call, err) == AKIN_OK)
        return AKIN_OK;
    return is_alone ? akin_fail(err, err->status, "%s: %s", name, err->message)
                    : akin_fail(err, err->status, "step %zu, %s: %s", number, name, err->message);
}

static akin_status read_inputs(akin_request *request, akin_chain_job *chain, akin_error *err) {
    if (!request->arguments.inputs)
        return AKIN_OK;
    const msgpack_object_array *list = &request->arguments.inputs->via.array;
    if (list->size > AKIN_MAX_CHAIN_INPUTS)
        return akin_fail(err, AKIN_LIMIT, "\"inputs\" has %u tensors, but may have at most %d",
                         list->size, AKIN_MAX_CHAIN_INPUTS);
    for (size_t i = 0; i < list->size; i++) {
        char what[32];
        akin_input input;
        akin_shape shape;
        snprintf(what, sizeof what, "input %zu", i);
        AKIN_TRY(akin_read_input(request, &list->ptr[i], what, NULL, &input, &shape, err));
        akin_chain_job_add_input(chain, input.type, shape, input.values);
    }
    return AKIN_OK;
}

akin_status akin_get_chain(akin_request *request, akin_chain_job **out, akin_error *err) {
    const msgpack_object_array *steps = &request->arguments.chain->via.array;
    AKIN_TRY(akin_request_reserve(request, sizeof **out + steps->size * STEP_BYTES, err));
    AKIN_TRY(akin_chain_job_new(request->service->library, out, err));
    AKIN_TRY(read_inputs(request, *out, err));
    for (size_t i = 0; i < steps->size; i++)
        AKIN_TRY(read_step(*out, &steps->ptr[i], steps->size == 1, err));
    request->runs_module = akin_chain_job_has_module(*out);
    return akin_chain_job_check(*out, err);
}

typedef struct {
    akin_vector_source source;
    akin_request *request;
    akin_chain_job *chain;
} chain_source;

static void ran(akin_chain_job *chain) {
    chain_source *self = chain->context;
    self->source.done(self->request->state, self->source.vectors.rows, &chain->job.error);
}

static void make(akin_vector_source *source) {
    chain_source *self = AKIN_CONTAINER(source, chain_source, source);
    akin_chain_job_start(self->chain, &self->request->requester, ran, self);
}

static void free_source(akin_vector_source *source) {
    chain_source *self = AKIN_CONTAINER(source, chain_source, source);
    akin_chain_job_free(self->chain);
    free(source->vectors.values.handle);
    free(self);
}

akin_status akin_chain_source_new(akin_request *request, const char *what, akin_vector_source **out,
                                  akin_error *err) {
    chain_source *self = malloc(sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a chain");
    *self = (chain_source){{.make = make, .free = free_source}, .request = request};
    *out = &self->source;
    AKIN_TRY(akin_get_chain(request, &self->chain, err));
    const akin_var *result = akin_chain_job_result(self->chain);
    const akin_shape *shape = &result->shape;
    if (shape->rank < 1 || shape->rank > 2 || result->type > AKIN_F64)
        return akin_fail(
            err, AKIN_INVALID,
            "the chain gives %s %s, but %s must be [rows, dim] or [dim], of a type that "
            "can be stored or of f64; see reshape and cast",
            akin_type_name(result->type), akin_describe_shape(shape).text, what);
    akin_input *vectors = &self->source.vectors;
    *vectors = (akin_input){result->type, shape->rank == 2 ? shape->of[0] : 1,
                            .dim = shape->of[shape->rank - 1]};
    AKIN_TRY(akin_check_vectors(vectors, what, AKIN_MAX_DIM, err));
    AKIN_TRY(akin_request_reserve(request, sizeof *self + akin_var_bytes(result), err));
    vectors->values = self->chain->output = akin_on_host(malloc(akin_var_bytes(result) + 1));
    return vectors->values.handle ? AKIN_OK
                                  : akin_fail(err, AKIN_EXHAUSTED, "no memory for the %s", what);
}
