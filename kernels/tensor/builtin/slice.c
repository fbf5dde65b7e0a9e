#include "kernels/tensor/kernel.h"

/* Resolves an index as Python does: from the end if it is negative, and never beyond either end. */
static size_t place_of(int64_t index, size_t size) {
    int64_t place = index < 0 ? index + (int64_t)size : index;
    return place < 0 ? 0 : (size_t)place < size ? (size_t)place : size;
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    const akin_var *x = &call->inputs[0];
    size_t axis;
    if (!x->shape.rank)
        return akin_fail(err, AKIN_INVALID, "x is a single value, but needs an axis");
    AKIN_TRY(akin_resolve_axis(&x->shape, "axis", akin_call_integer(call, "axis"), &axis, err));
    size_t size = x->shape.of[axis], start = place_of(akin_call_integer(call, "start"), size);
    size_t end = akin_call_has(call, "end") ? place_of(akin_call_integer(call, "end"), size) : size;
    *out = akin_narrow(call->program, *x, axis, start, end > start ? end - start : 0);
    return AKIN_OK;
}

const akin_kernel_def akin_def_slice = {
    .name = "slice",
    .summary = "x from start up to end along an axis",
    .inputs = {{"x", "[...]"}},
    .output = "x with that axis shorter",
    .params = {{"axis", AKIN_PARAM_INTEGER, "-1"},
               {"start", AKIN_PARAM_INTEGER, "0"},
               {"end", AKIN_PARAM_INTEGER}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
};
