/* max_pool2d and avg_pool2d. */
#include "kernels/tensor/each.h"
#include "kernels/tensor/operations.h"
#include "kernels/tensor/routines/fold_args.h"

AKIN_INLINE int64_t taps_with_padding(const akin_window_walk *walk, int axis, akin_taps taps) {
    int64_t room = walk->in[axis] + walk->padding[axis] - taps.origin;
    return room < walk->size[axis] ? room : walk->size[axis];
}

AKIN_INLINE void pool_window(char *base, const akin_pool_args *args, size_t at) {
    const akin_window_walk *walk = &args->walk;
    akin_fold_op op = args->takes_max ? AKIN_FOLD_MAX : AKIN_FOLD_SUM;
    akin_taps down = akin_window_taps(walk, 0, at / (size_t)walk->out[1] % (size_t)walk->out[0]);
    akin_taps across = akin_window_taps(walk, 1, at % (size_t)walk->out[1]);
    int64_t top = (int64_t)at / (walk->out[0] * walk->out[1]) * walk->in[0] + down.origin;
    double total = akin_fold_start(op);
    for (int64_t i = down.first; i < down.end; i++) {
        int64_t x = (top + i * walk->dilation[0]) * walk->in[1] + across.origin;
        for (int64_t j = across.first; j < across.end; j++)
            total = akin_fold_join(
                op, total,
                akin_load(args->type, base + args->x, (size_t)(x + j * walk->dilation[1])));
    }
    int64_t count = args->counts_padding
                        ? taps_with_padding(walk, 0, down) * taps_with_padding(walk, 1, across)
                        : (down.end - down.first) * (across.end - across.first);
    akin_put_real(args->type, base + args->y, at, args->takes_max ? total : total / (double)count);
}

AKIN_EACH(plain_pool2d, akin_pool_args) {
    pool_window(base, args, at);
}

/* Where a whole window is -inf, cuDNN gives the lowest finite number. */
AKIN_EACH(mend_lowest_maxima, akin_pool_args) {
    if (akin_load(args->type, base + args->y, at) <= -FLT_MAX)
        pool_window(base, args, at);
}

#ifndef __CUDACC__

#include "kernels/tensor/builtin/window.h"
#include "protocol/common.h"

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_pool_args *args = untyped;
    size_t count = args->planes * (size_t)(args->walk.out[0] * args->walk.out[1]);
    const akin_each *rest = &plain_pool2d;
    if (akin_exec_has(exec, AKIN_VENDOR_DNN)) {
        akin_status status = exec->ops->pool(exec, args, err);
        if (status != AKIN_UNSUPPORTED && (status != AKIN_OK || !args->takes_max))
            return status;
        rest = status == AKIN_OK ? &mend_lowest_maxima : rest;
    }
    const akin_window_walk *walk = &args->walk;
    size_t taps = akin_min((size_t)walk->size[0], (size_t)walk->in[0]) *
                  akin_min((size_t)walk->size[1], (size_t)walk->in[1]);
    return akin_exec_each(exec, rest, args, count, taps, err);
}

static akin_status plan(const akin_call *call, akin_pool_args args, akin_var *out,
                        akin_error *err) {
    akin_window_walk *walk = &args.walk;
    akin_var x;
    akin_type result;
    AKIN_TRY(akin_call_reals(call, &x, &result, err));
    AKIN_TRY(akin_call_pair(call, "kernel_size", 1, walk->size, err));
    AKIN_TRY(akin_call_pair(call, akin_call_has(call, "stride") ? "stride" : "kernel_size", 1,
                            walk->stride, err));
    AKIN_TRY(akin_call_pair(call, "padding", 0, walk->padding, err));
    if (walk->padding[0] > walk->size[0] / 2 || walk->padding[1] > walk->size[1] / 2)
        return akin_fail(err, AKIN_INVALID, "padding may be at most half of kernel_size");
    AKIN_TRY(akin_window_fit(&x.shape, akin_call_integer(call, "ceil_mode"), walk, err));
    akin_var y = akin_program_var(call->program, x.type, akin_window_output(&x.shape, walk));
    args.type = x.type;
    args.planes = akin_shape_span(&x.shape, 0, x.shape.rank - 2);
    args.x = x.at;
    args.y = y.at;
    AKIN_EMIT(call->program, &y, run, args);
    *out = akin_convert(call->program, y, result);
    return AKIN_OK;
}

static akin_status plan_max(const akin_call *call, akin_var *out, akin_error *err) {
    akin_pool_args args = {.takes_max = true};
    AKIN_TRY(akin_call_pair(call, "dilation", 1, args.walk.dilation, err));
    return plan(call, args, out, err);
}

static akin_status plan_avg(const akin_call *call, akin_var *out, akin_error *err) {
    akin_pool_args args = {.counts_padding = akin_call_integer(call, "count_include_pad"),
                           .walk.dilation = {1, 1}};
    return plan(call, args, out, err);
}

#define DEFINE(name, summary, ...)                                                              \
    const akin_kernel_def akin_def_##name##_pool2d = {                                          \
        #name "_pool2d",                                                                        \
        summary " of each window of an image",                                                  \
        {{"x", "[n, c, h, w] or [c, h, w]"}},                                                   \
        "[n, c, h', w']",                                                                       \
        {{"kernel_size", AKIN_PARAM_SIZES, .required = true},                                   \
         {"stride", AKIN_PARAM_SIZES},                                                          \
         {"padding", AKIN_PARAM_SIZES, "0"},                                                    \
         {"ceil_mode", AKIN_PARAM_SWITCH, "false"},                                             \
         __VA_ARGS__},                                                                          \
        AKIN_REAL_TYPES,                                                                        \
        plan_##name,                                                                            \
        .vendor = AKIN_VENDOR_DNN,                                                              \
        .cuda = {"cuDNN; a plain kernel for dilation and ceil_mode", "a plain kernel, slower"}, \
        .cpu = {.without = "a plain loop"}}

DEFINE(max, "The greatest", {"dilation", AKIN_PARAM_SIZES, "1"});
DEFINE(avg, "The mean", {"count_include_pad", AKIN_PARAM_SWITCH, "true"});

#endif
