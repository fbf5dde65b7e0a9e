#include "kernels/tensor/kernel.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    const akin_param_value *sizes = akin_call_value(call, "shape");
    size_t values = akin_var_values(&call->inputs[0]), *open = NULL;
    *out = call->inputs[0];
    out->shape.rank = sizes->count;
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->integers[i] < (open ? 0 : -1))
            return akin_fail(err, AKIN_INVALID,
                             "no size of the shape may be negative, except one -1");
        open = sizes->integers[i] < 0 ? &out->shape.of[i] : open;
        out->shape.of[i] = sizes->integers[i] < 0 ? 1 : (size_t)sizes->integers[i];
    }
    size_t known = akin_var_values(out);
    if (open && known == 0)
        return akin_fail(err, AKIN_INVALID, "beside a size of 0, -1 could stand for any size");
    if (open)
        *open = values / known;
    if (akin_var_values(out) != values || !akin_shape_is_allowed(&out->shape))
        return akin_fail(err, AKIN_INVALID, "x is %s, and its %zu values do not fill that shape",
                         akin_describe_shape(&call->inputs[0].shape).text, values);
    return AKIN_OK;
}

const akin_kernel_def akin_def_reshape = {
    .name = "reshape",
    .summary = "The same values in another shape, without a copy",
    .inputs = {{"x", "[...]"}},
    .output = "shape",
    .params = {{"shape", AKIN_PARAM_SIZES, .required = true}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
};
