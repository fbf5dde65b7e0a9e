#include "kernels/tensor/kernel.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

size_t akin_kernel_operands(const akin_kernel_def *def) {
    size_t count = 0;
    while (def->inputs[count].name)
        count++;
    return count;
}

size_t akin_kernel_find_param(const akin_kernel_def *def, const char *name) {
    for (size_t i = 0; def->params[i].name; i++)
        if (strcmp(def->params[i].name, name) == 0)
            return i;
    return AKIN_MOST_PARAMS;
}

static akin_status check_count(const akin_call *call, akin_error *err) {
    const akin_input_def *inputs = call->def->inputs;
    size_t most = akin_kernel_operands(call->def);
    if (call->count == most || (call->count < most && inputs[call->count].optional))
        return AKIN_OK;
    char names[sizeof err->message / 2] = "";
    for (size_t i = 0, at = 0; i < most && at < sizeof names; i++)
        at += (size_t)snprintf(names + at, sizeof names - at, "%s%s%s", i ? ", " : "",
                               inputs[i].optional ? "optionally " : "", inputs[i].name);
    return akin_fail(err, AKIN_INVALID, "it was given %zu input%s, but takes %s", call->count,
                     call->count == 1 ? "" : "s", most ? names : "none");
}

akin_status akin_call_fill_in_defaults(akin_call *call, akin_error *err) {
    const akin_param_def *params = call->def->params;
    for (size_t i = 0; params[i].name; i++) {
        if (!call->values[i].is_set && params[i].required)
            return akin_fail(err, AKIN_INVALID, "it needs the parameter \"%s\"", params[i].name);
        if (!call->values[i].is_set && params[i].preset)
            AKIN_TRY(akin_param_from_text(&params[i], params[i].preset, &call->values[i], err));
    }
    return AKIN_OK;
}

akin_status akin_call_plan(akin_call *call, akin_var *out, akin_error *err) {
    AKIN_TRY(check_count(call, err));
    AKIN_TRY(akin_call_fill_in_defaults(call, err));
    akin_status status = call->def->plan(call, out, err);
    if (call->program->error.status == AKIN_OK)
        return status;
    *err = call->program->error;
    return err->status;
}

const akin_param_value *akin_call_value(const akin_call *call, const char *name) {
    size_t index = akin_kernel_find_param(call->def, name);
    assert(index < AKIN_MOST_PARAMS);
    return &call->values[index];
}

akin_status akin_resolve_axis(const akin_shape *shape, const char *name, int64_t given, size_t *out,
                              akin_error *err) {
    int64_t rank = shape->rank ? (int64_t)shape->rank : 1;
    if (given < -rank || given >= rank)
        return akin_fail(err, AKIN_INVALID,
                         "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64
                         " for the shape %s",
                         name, given, -rank, rank - 1, akin_describe_shape(shape).text);
    *out = (size_t)(given < 0 ? given + rank : given);
    return AKIN_OK;
}

static akin_type promote(akin_type a, akin_type b) {
    if (a == AKIN_TYPE_DEFAULT || a == b)
        return b;
    return a == AKIN_F64 || b == AKIN_F64 ? AKIN_F64 : AKIN_F32;
}

akin_status akin_call_result_type(const akin_call *call, akin_type *out, akin_error *err) {
    *out = AKIN_TYPE_DEFAULT;
    for (size_t i = 0; i < call->count; i++) {
        akin_type type = call->inputs[i].type == AKIN_F8 ? AKIN_F32 : call->inputs[i].type;
        if (akin_type_is_complex(type))
            return akin_fail(err, AKIN_INVALID, "%s is %s, but must be real; cast gives that part",
                             call->def->inputs[i].name, akin_type_name(type));
        if (AKIN_TYPE_BIT(type) & (AKIN_REAL_TYPES | AKIN_HALF_TYPES))
            *out = promote(*out, type);
    }
    if (*out != AKIN_TYPE_DEFAULT)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s is %s, but it computes in floats; cast to f32 first",
                     call->def->inputs[0].name, akin_type_name(call->inputs[0].type));
}

akin_status akin_call_reals(const akin_call *call, akin_var *inputs, akin_type *result,
                            akin_error *err) {
    AKIN_TRY(akin_call_result_type(call, result, err));
    for (size_t i = 0; i < call->count; i++)
        inputs[i] =
            akin_convert(call->program, akin_convert(call->program, call->inputs[i], *result),
                         *result == AKIN_F64 ? AKIN_F64 : AKIN_F32);
    return AKIN_OK;
}
