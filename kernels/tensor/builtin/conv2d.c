#include "kernels/tensor/each.h"
#include "kernels/tensor/operations.h"

AKIN_EACH(plain_conv2d, akin_conv_args) {
    const akin_window_walk *walk = &args->walk;
    size_t plane = at / (size_t)(walk->out[0] * walk->out[1]), filter = plane % args->out_channels;
    size_t channels = args->in_channels / args->groups;
    size_t group = filter / (args->out_channels / args->groups);
    akin_taps down = akin_window_taps(walk, 0, at / (size_t)walk->out[1] % (size_t)walk->out[0]);
    akin_taps across = akin_window_taps(walk, 1, at % (size_t)walk->out[1]);
    int64_t x_plane = (int64_t)(plane / args->out_channels * args->in_channels + group * channels);
    double sum = 0;
    for (int64_t c = 0, w_plane = (int64_t)(filter * channels); c < (int64_t)channels; c++) {
        for (int64_t i = 0; i < walk->size[0]; i++) {
            bool has_row = i >= down.first && i < down.end;
            int64_t row = (x_plane + c) * walk->in[0] + down.origin + i * walk->dilation[0];
            int64_t x = (has_row ? row : 0) * walk->in[1] + across.origin;
            int64_t weight = ((w_plane + c) * walk->size[0] + i) * walk->size[1];
            for (int64_t j = 0; j < walk->size[1]; j++, x += walk->dilation[1]) {
                /* Padding counts too: times a weight that is not finite, it is NaN. */
                bool is_padding = !has_row || j < across.first || j >= across.end;
                sum += (is_padding ? 0 : akin_load(args->type, base + args->x, (size_t)x)) *
                       akin_load(args->type, base + args->weight, (size_t)(weight + j));
            }
        }
    }
    akin_put_real(args->type, base + args->y, at, sum);
}

#ifndef __CUDACC__

#include "kernels/tensor/builtin/window.h"
#include "protocol/common.h"

#include <inttypes.h>

#define WORK_BYTES (4 * AKIN_MIB) /* cuDNN's tables of offsets. */

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_conv_args *args = untyped;
    if (akin_exec_has(exec, AKIN_VENDOR_DNN)) {
        akin_status status = exec->ops->conv(exec, args, err);
        if (status != AKIN_UNSUPPORTED)
            return status;
    }
    size_t plane = (size_t)(args->walk.out[0] * args->walk.out[1]);
    return akin_exec_each(
        exec, &plain_conv2d, args, args->batch * args->out_channels * plane,
        args->in_channels / args->groups * (size_t)(args->walk.size[0] * args->walk.size[1]), err);
}

static akin_status fit_shapes(const akin_call *call, akin_conv_args *args, akin_error *err) {
    const akin_shape *x = &call->inputs[0].shape, *weight = &call->inputs[1].shape;
    int64_t groups = akin_call_integer(call, "groups");
    if (weight->rank != 4 || !akin_shape_values(weight))
        return akin_fail(err, AKIN_INVALID,
                         "weight is %s, but must be [out, c / groups, kh, kw], with no 0",
                         akin_describe_shape(weight).text);
    args->walk.size[0] = (int64_t)weight->of[2];
    args->walk.size[1] = (int64_t)weight->of[3];
    AKIN_TRY(akin_call_pair(call, "stride", 1, args->walk.stride, err));
    AKIN_TRY(akin_call_pair(call, "padding", 0, args->walk.padding, err));
    AKIN_TRY(akin_call_pair(call, "dilation", 1, args->walk.dilation, err));
    AKIN_TRY(akin_window_fit(x, false, &args->walk, err));
    args->batch = akin_shape_span(x, 0, x->rank - 3);
    args->in_channels = x->of[x->rank - 3];
    args->out_channels = weight->of[0];
    args->groups = (size_t)groups;
    if (groups < 1 || args->out_channels % args->groups)
        return akin_fail(err, AKIN_INVALID,
                         "groups is %" PRId64 ", but must divide the weight's %zu filters", groups,
                         args->out_channels);
    if (weight->of[1] * args->groups != args->in_channels)
        return akin_fail(err, AKIN_INVALID,
                         "x has %zu channels, but the weight %s with groups=%zu is for %zu",
                         args->in_channels, akin_describe_shape(weight).text, args->groups,
                         weight->of[1] * args->groups);
    akin_shape one_each = {1, {args->out_channels}};
    if (call->count == 3 && !akin_shapes_agree(&call->inputs[2].shape, &one_each))
        return akin_fail(err, AKIN_INVALID, "bias is %s, but must be [%zu]",
                         akin_describe_shape(&call->inputs[2].shape).text, args->out_channels);
    return AKIN_OK;
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_program *program = call->program;
    akin_conv_args args = {0};
    akin_var in[3];
    akin_type result;
    AKIN_TRY(fit_shapes(call, &args, err));
    AKIN_TRY(akin_call_reals(call, in, &result, err));
    akin_shape shape = akin_window_output(&in[0].shape, &args.walk);
    shape.of[shape.rank - 3] = args.out_channels;
    *out = akin_program_var(program, in[0].type, shape);
    args.type = out->type;
    args.x = in[0].at;
    args.weight = in[1].at;
    args.y = out->at;
    if (program->is_for_gpu)
        akin_program_need_work(program, WORK_BYTES);
    AKIN_EMIT(program, out, run, args);
    if (call->count == 3) {
        in[2].shape = (akin_shape){3, {args.out_channels, 1, 1}};
        *out = akin_map(program, *out, shape, (akin_mapping){AKIN_MAP_add, .b = &in[2]});
    }
    *out = akin_convert(program, *out, result);
    return AKIN_OK;
}

const akin_kernel_def akin_def_conv2d = {
    .name = "conv2d",
    .summary = "The cross-correlation of images with filters",
    .inputs = {{"x", "[n, c, h, w] or [c, h, w]"},
               {"weight", "[out, c / groups, kh, kw]"},
               {"bias", "[out]", true}},
    .output = "[n, out, h', w']",
    .params = {{"stride", AKIN_PARAM_SIZES, "1"},
               {"padding", AKIN_PARAM_SIZES, "0"},
               {"dilation", AKIN_PARAM_SIZES, "1"},
               {"groups", AKIN_PARAM_INTEGER, "1"}},
    .types = AKIN_REAL_TYPES,
    .plan = plan,
    .is_compute_bound = true,
    .vendor = AKIN_VENDOR_DNN,
    .cuda = {"cuDNN", "a plain kernel, far slower"},
    .cpu = {.without = "a plain loop"},
};

#endif
