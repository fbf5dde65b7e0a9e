#include "kernels/tensor/kernel.h"
#include "kernels/tensor/routines/move.h"

static akin_status permute(const akin_call *call, akin_var *out, akin_error *err) {
    const akin_param_value *given = akin_call_value(call, "axes");
    const akin_shape *shape = &call->inputs[0].shape;
    size_t axes[AKIN_MAX_RANK];
    unsigned seen = 0;
    for (size_t i = 0; i < given->count; i++) {
        AKIN_TRY(akin_resolve_axis(shape, "one of axes", given->integers[i], &axes[i], err));
        seen |= 1u << axes[i];
    }
    if (given->count != shape->rank || seen + 1 != 1u << shape->rank)
        return akin_fail(err, AKIN_INVALID, "axes must name each axis of %s once",
                         akin_describe_shape(shape).text);
    *out = akin_permute(call->program, call->inputs[0], axes);
    return AKIN_OK;
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    const akin_var *x = &call->inputs[0];
    bool swaps = akin_call_has(call, "dim0") || akin_call_has(call, "dim1");
    size_t first = 0, second = 0;
    if (akin_call_has(call, "axes"))
        return swaps ? akin_fail(err, AKIN_INVALID, "it takes either axes, or dim0 and dim1")
                     : permute(call, out, err);
    if (swaps || x->shape.rank > 1) {
        AKIN_TRY(
            akin_resolve_axis(&x->shape, "dim0", akin_call_integer(call, "dim0"), &first, err));
        AKIN_TRY(
            akin_resolve_axis(&x->shape, "dim1", akin_call_integer(call, "dim1"), &second, err));
    }
    *out = akin_swap_axes(call->program, *x, first, second);
    return AKIN_OK;
}

const akin_kernel_def akin_def_transpose = {
    .name = "transpose",
    .summary = "x with two axes swapped, or all in another order",
    .inputs = {{"x", "[...]"}},
    .output = "x's sizes in that order",
    .params = {{"dim0", AKIN_PARAM_INTEGER, "-2"},
               {"dim1", AKIN_PARAM_INTEGER, "-1"},
               {"axes", AKIN_PARAM_SIZES}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
    .block = AKIN_SQUARE_BLOCK,
    .shared_bytes = AKIN_SQUARE_SHARED_BYTES,
};
