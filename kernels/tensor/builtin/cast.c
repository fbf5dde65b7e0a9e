#include "kernels/tensor/kernel.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    (void)err;
    *out = akin_convert(call->program, call->inputs[0], (akin_type)akin_call_integer(call, "type"));
    return AKIN_OK;
}

const akin_kernel_def akin_def_cast = {
    .name = "cast",
    .summary = "x in another type",
    .inputs = {{"x", "[...]"}},
    .output = "as x",
    .params = {{"type", AKIN_PARAM_TYPE, .required = true}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
};
