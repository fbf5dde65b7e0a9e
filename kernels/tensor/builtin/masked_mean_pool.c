#include "kernels/tensor/kernel.h"

#define LEAST_WEIGHT 1e-9 /* As in sentence-transformers. */

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_program *program = call->program;
    akin_var in[2];
    akin_type result;
    AKIN_TRY(akin_call_reals(call, in, &result, err));
    akin_var x = in[0], mask = in[1];
    akin_shape leading = x.shape;
    leading.rank -= leading.rank > 0;
    if (x.shape.rank < 2 || !akin_shapes_agree(&leading, &mask.shape))
        return akin_fail(err, AKIN_INVALID,
                         "x is %s and mask is %s, but they must be [..., tokens, dim] and [..., "
                         "tokens]",
                         akin_describe_shape(&x.shape).text, akin_describe_shape(&mask.shape).text);

    size_t tokens = x.shape.rank - 2;
    akin_folding weighted = akin_plain_folding(AKIN_FOLD_SUM), counting = weighted;
    weighted.weights = &mask;
    counting.ending.least = LEAST_WEIGHT;
    akin_var weights = akin_fold(program, mask, tokens, tokens + 1, counting);
    akin_var sums = akin_fold(program, x, tokens, tokens + 1, weighted);
    sums.shape.of[tokens] = sums.shape.of[--sums.shape.rank];
    *out = akin_map(program, sums, sums.shape, (akin_mapping){AKIN_MAP_div, .b = &weights});
    *out = akin_convert(program, *out, result);
    return AKIN_OK;
}

const akin_kernel_def akin_def_masked_mean_pool = {
    .name = "masked_mean_pool",
    .summary = "The mean of the tokens that a mask lets through",
    .inputs = {{"x", "[..., tokens, dim]"}, {"mask", "[..., tokens]"}},
    .output = "[..., dim]",
    .types = AKIN_REAL_TYPES,
    .plan = plan,
    .block = AKIN_FOLD_BLOCK,
    .shared_bytes = AKIN_FOLD_SHARED_BYTES,
};
