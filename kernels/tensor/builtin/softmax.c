#include "kernels/tensor/kernel.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_var x;
    akin_type result;
    size_t axis;
    AKIN_TRY(akin_call_reals(call, &x, &result, err));
    AKIN_TRY(akin_resolve_axis(&x.shape, "axis", akin_call_integer(call, "axis"), &axis, err));
    *out = akin_convert(call->program, akin_softmax(call->program, x, axis), result);
    return AKIN_OK;
}

const akin_kernel_def akin_def_softmax = {
    .name = "softmax",
    .summary = "exp(x), divided by its sum along an axis",
    .inputs = {{"x", "[...]"}},
    .output = "as x",
    .params = {{"axis", AKIN_PARAM_INTEGER, "-1"}},
    .types = AKIN_REAL_TYPES,
    .plan = plan,
    .block = AKIN_FOLD_BLOCK,
};
