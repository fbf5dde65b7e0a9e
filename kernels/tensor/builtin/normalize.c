#include "kernels/tensor/kernel.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_var x;
    akin_type result;
    akin_folding norm;
    size_t axis = 0;
    AKIN_TRY(akin_call_reals(call, &x, &result, err));
    if (x.shape.rank > 1 || akin_call_has(call, "axis"))
        AKIN_TRY(akin_resolve_axis(&x.shape, "axis", akin_call_integer(call, "axis"), &axis, err));
    AKIN_TRY(akin_norm_folding(akin_call_number(call, "p"), &norm, err));
    norm.ending.least = akin_call_number(call, "eps");
    *out = akin_convert(call->program, akin_divide_by_fold(call->program, x, axis, norm), result);
    return AKIN_OK;
}

const akin_kernel_def akin_def_normalize = {
    .name = "normalize",
    .summary = "x, divided by its norm along an axis: by default 1, or 0 for a vector",
    .inputs = {{"x", "[...]"}},
    .output = "as x",
    .params = {{"axis", AKIN_PARAM_INTEGER, "1"},
               {"p", AKIN_PARAM_NUMBER, "2"},
               {"eps", AKIN_PARAM_NUMBER, "1e-12"}},
    .types = AKIN_REAL_TYPES,
    .plan = plan,
    .block = AKIN_FOLD_BLOCK,
};
