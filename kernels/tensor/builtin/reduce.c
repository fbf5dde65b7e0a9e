/* sum, mean, min, max and norm. */
#include "kernels/tensor/kernel.h"

static akin_status reduce(const akin_call *call, akin_fold_op op, bool averages, akin_var *out,
                          akin_error *err) {
    akin_folding folding = akin_plain_folding(op);
    if (op == AKIN_FOLD_SQUARES) /* The norm, whose parameter may choose another fold. */
        AKIN_TRY(akin_norm_folding(akin_call_number(call, "p"), &folding, err));
    akin_var x;
    akin_type result;
    AKIN_TRY(akin_call_reals(call, &x, &result, err));
    size_t first = 0, end = x.shape.rank;
    if (akin_call_has(call, "axis")) {
        AKIN_TRY(akin_resolve_axis(&x.shape, "axis", akin_call_integer(call, "axis"), &first, err));
        end = x.shape.rank ? first + 1 : 0;
    }
    size_t length = akin_shape_span(&x.shape, first, end);
    if (length == 0 && folding.op >= AKIN_FOLD_MIN)
        return akin_fail(err, AKIN_INVALID,
                         "x is %s, but it needs at least one value to choose from",
                         akin_describe_shape(&x.shape).text);
    folding.ending.divisor = averages ? (double)length : 1;
    *out = akin_convert(call->program, akin_fold(call->program, x, first, end, folding), result);
    if (!akin_call_integer(call, "keepdim")) {
        akin_shape *shape = &out->shape;
        memmove(shape->of + first, shape->of + end, (shape->rank - end) * sizeof *shape->of);
        shape->rank -= end - first;
    }
    return AKIN_OK;
}

#define DEFINE(name, op, averages, summary, ...)                                              \
    static akin_status plan_##name(const akin_call *call, akin_var *out, akin_error *err) {   \
        return reduce(call, AKIN_FOLD_##op, averages, out, err);                              \
    }                                                                                         \
    const akin_kernel_def akin_def_##name = {                                                 \
        #name,                                                                                \
        summary " along an axis, or of all values",                                           \
        {{"x", "[...]"}},                                                                     \
        "x without that axis",                                                                \
        {{"axis", AKIN_PARAM_INTEGER}, {"keepdim", AKIN_PARAM_SWITCH, "false"}, __VA_ARGS__}, \
        AKIN_REAL_TYPES,                                                                      \
        plan_##name,                                                                          \
        .block = AKIN_FOLD_BLOCK,                                                             \
        .shared_bytes = AKIN_FOLD_SHARED_BYTES}

DEFINE(sum, SUM, false, "The sum", {0});
DEFINE(mean, SUM, true, "The mean", {0});
DEFINE(min, MIN, false, "The least", {0});
DEFINE(max, MAX, false, "The greatest", {0});
DEFINE(norm, SQUARES, false, "The vector norm", {"p", AKIN_PARAM_NUMBER, "2"});
