/* A kernel for each line of AKIN_ELEMENTWISE. */
#include "kernels/tensor/kernel.h"
#include "kernels/tensor/scalar.h"

static akin_status plan(const akin_call *call, akin_map_op op, akin_map_form form, akin_var *out,
                        akin_error *err) {
    akin_var in[2];
    akin_type result;
    AKIN_TRY(akin_call_reals(call, in, &result, err));
    akin_mapping mapping = {op, form == AKIN_TEST, .b = call->count == 2 ? &in[1] : NULL};
    akin_shape shape = in[0].shape;
    if (form == AKIN_BINARY || form == AKIN_TEST) {
        if (akin_call_has(call, "other") == (mapping.b != NULL))
            return akin_fail(err, AKIN_INVALID,
                             "it needs either a second input or the parameter \"other\"");
        mapping.number = akin_call_number(call, "other");
    }
    /* The number is rounded to the input's type, so that an f16 0.1 equals 0.1. */
    if (form == AKIN_TEST) {
        union {
            double f64;
            float f32;
            uint16_t half;
        } rounded;
        akin_put_real(result, &rounded, 0, mapping.number);
        mapping.number = akin_load(result, &rounded, 0);
    }
    if (form == AKIN_SCALED)
        mapping.alpha = akin_call_number(call, "alpha");
    if (mapping.b)
        AKIN_TRY(akin_broadcast_shapes(&in[0].shape, &in[1].shape, &shape, err));
    *out = akin_map(call->program, in[0], shape, mapping);
    *out = form == AKIN_TEST ? *out : akin_convert(call->program, *out, result);
    return AKIN_OK;
}

#define UNARY .inputs = {{"x", "[...]"}}, .output = "as x"
#define SCALED                                                                  \
    .inputs = {{"x", "[...]"}, {"y", "[...]"}}, .output = "x and y, broadcast", \
    .params = {{"alpha", AKIN_PARAM_NUMBER, "1"}}
#define TWO_SIDES \
    .inputs = {{"a", "[...]"}, {"b", "[...]", true}}, .params = {{"other", AKIN_PARAM_NUMBER}}
#define BINARY TWO_SIDES, .output = "a and b, broadcast"
#define TEST TWO_SIDES, .output = "a and b, broadcast, as bool"

#define DEFINE(name, form, value, summary)                                                  \
    static akin_status plan_##name(const akin_call *call, akin_var *out, akin_error *err) { \
        return plan(call, AKIN_MAP_##name, AKIN_##form, out, err);                          \
    }                                                                                       \
    const akin_kernel_def akin_def_##name = {#name,                                         \
                                             summary,                                       \
                                             form,                                          \
                                             .types = AKIN_REAL_TYPES,                      \
                                             .plan = plan_##name,                           \
                                             .tunable_entry = "map_f32"};

AKIN_ELEMENTWISE(DEFINE)
