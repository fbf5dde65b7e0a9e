#include "kernels/tensor/kernel.h"

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    const akin_param_value *sizes = akin_call_value(call, "shape");
    const akin_shape *own = &call->inputs[0].shape;
    akin_shape shape = {.rank = sizes->count};
    for (size_t i = 0; i < shape.rank; i++) {
        bool keeps = sizes->integers[i] == -1 && i + own->rank >= shape.rank;
        if (sizes->integers[i] < 0 && !keeps)
            return akin_fail(err, AKIN_INVALID,
                             "no size of the shape may be negative, except -1 for one that x has");
        shape.of[i] = keeps ? own->of[i + own->rank - shape.rank] : (size_t)sizes->integers[i];
    }
    if (!akin_shape_broadcasts_to(own, &shape))
        return akin_fail(err, AKIN_INVALID,
                         "%s cannot be broadcast to %s: from the end, its sizes must be the same "
                         "or 1",
                         akin_describe_shape(own).text, akin_describe_shape(&shape).text);
    *out = akin_broadcast(call->program, call->inputs[0], shape);
    return AKIN_OK;
}

const akin_kernel_def akin_def_broadcast = {
    .name = "broadcast",
    .summary = "x, repeated to fill a shape",
    .inputs = {{"x", "[...]"}},
    .output = "shape",
    .params = {{"shape", AKIN_PARAM_SIZES, .required = true}},
    .types = AKIN_EVERY_TYPE,
    .plan = plan,
};
