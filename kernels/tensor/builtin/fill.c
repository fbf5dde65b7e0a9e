#include "kernels/tensor/kernel.h"
#include "kernels/tensor/scalar.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_var form = call->count ? call->inputs[0] : (akin_var){.type = AKIN_F32};
    const akin_param_value *sizes = akin_call_value(call, "shape");
    const akin_param_value *value = akin_call_value(call, "value");
    if (!call->count && !sizes->is_given)
        return akin_fail(err, AKIN_INVALID, "it needs the parameter \"shape\", or an input");
    if (akin_call_has(call, "type"))
        form.type = (akin_type)akin_call_integer(call, "type");
    if (sizes->is_given)
        form.shape.rank = sizes->count;
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->integers[i] < 0)
            return akin_fail(err, AKIN_INVALID, "no size of the shape may be negative");
        form.shape.of[i] = (size_t)sizes->integers[i];
    }
    bool is_byte = form.type == AKIN_I8 || form.type == AKIN_U8;
    double least = form.type == AKIN_U8 ? 0 : is_byte ? -128 : -0x1p63;
    double end = is_byte ? least + 256 : 0x1p63;
    bool fits = (value->number >= least && value->number < end) || (!is_byte && value->count);
    if ((is_byte || form.type == AKIN_I64) && !fits)
        return akin_fail(err, AKIN_INVALID, "the value %g is beyond %s", value->number,
                         akin_type_name(form.type));
    double bytes[2] = {0};
    akin_put_scalar(form.type, bytes, 0,
                    (akin_scalar){value->number, 0, value->integers[0], value->count == 1});
    *out = akin_fill(call->program, form.type, form.shape, bytes);
    return AKIN_OK;
}

const akin_kernel_def akin_def_fill = {
    .name = "fill",
    .summary = "A tensor of one value",
    .inputs = {{"like", "[...]", true}},
    .output = "shape, or as like",
    .params = {{"shape", AKIN_PARAM_SIZES},
               {"value", AKIN_PARAM_NUMBER, "0"},
               {"type", AKIN_PARAM_TYPE, "f32"}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
    .tunable_entry = "each_fill_pattern",
};
