/* Dividing lines by a reduction of their own. Rows that fit in a block's registers are read once;
 * other lines take several passes. */
#include "kernels/tensor/routines/routines.h"
#include "kernels/tensor/scalar.h"
#include "protocol/common.h"

#include <stdio.h>

enum { PACK_BYTES = 16, SHORT_ROW = AKIN_FOLD_BLOCK * AKIN_HELD_BYTES };

static double fold_row(akin_fold_op op, akin_type type, const char *row, size_t length) {
    double total = akin_fold_start(op);
    for (size_t i = 0; i < length; i++)
        total = akin_fold_join(op, total, akin_fold_term(op, akin_load(type, row, i)));
    return total;
}

static void rescale_range(char *base, const void *untyped, size_t first, size_t end) {
    const akin_rescale_args *args = untyped;
    akin_type type = args->is_wide ? AKIN_F64 : AKIN_F32;
    size_t length = args->length, row_bytes = length * akin_type_size(type);
    for (size_t row = first; row < end; row++) {
        const char *x = base + args->x + row * row_bytes;
        char *out = base + args->out + row * row_bytes;
        if (args->is_softmax) {
            double greatest = fold_row(AKIN_FOLD_MAX, type, x, length);
            for (size_t i = 0; i < length; i++)
                akin_put_real(type, out, i, exp(akin_load(type, x, i) - greatest));
            x = out;
        }
        double divisor = akin_fold_end(args->ending, fold_row(args->op, type, x, length));
        for (size_t i = 0; i < length; i++)
            akin_put_real(type, out, i, akin_load(type, x, i) / divisor);
    }
}

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_rescale_args *args = untyped;
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, rescale_range, args, args->rows, (size_t)4 * args->length,
                                  err);
    size_t bytes = args->length * (args->is_wide ? sizeof(double) : sizeof(float));
    char entry[48];
    snprintf(entry, sizeof entry, "rescale_%s_%s_%s", args->is_softmax ? "softmax" : "normalize",
             bytes % PACK_BYTES  ? "ragged"
             : bytes > SHORT_ROW ? "long"
                                 : "short",
             args->is_wide ? "f64" : "f32");
    AKIN_TRY(akin_exec_pace(exec, (size_t)2 * args->rows * args->length, err));
    return exec->ops->launch(exec, entry, args, 0, (size_t)args->rows * args->lanes,
                             AKIN_FOLD_BLOCK, err);
}

static size_t line_length(const akin_var *x, size_t axis) {
    return x->shape.rank ? x->shape.of[axis] : 1;
}

static bool can_be_held(const akin_var *x, size_t axis) {
    size_t bytes = line_length(x, axis) * akin_type_size(x->type);
    return akin_shape_span(&x->shape, axis + 1, x->shape.rank) == 1 &&
           bytes <= (bytes % PACK_BYTES ? SHORT_ROW : 2 * SHORT_ROW);
}

static akin_var rescale_rows(akin_program *program, akin_var x, size_t axis, bool is_softmax,
                             akin_folding folding) {
    akin_var out = akin_program_var(program, x.type, x.shape);
    size_t length = line_length(&x, axis);
    size_t shares = akin_ceil_div(length * akin_type_size(x.type), AKIN_HELD_BYTES);
    akin_rescale_args args = {is_softmax,
                              x.type == AKIN_F64,
                              folding.op,
                              folding.ending,
                              (uint32_t)akin_shape_span(&x.shape, 0, axis),
                              (uint32_t)length,
                              akin_power_of_two_for(shares, AKIN_FOLD_BLOCK),
                              x.at,
                              out.at};
    AKIN_EMIT(program, &out, run, args);
    return out;
}

akin_var akin_divide_by_fold(akin_program *program, akin_var x, size_t axis, akin_folding folding) {
    if (can_be_held(&x, axis))
        return rescale_rows(program, x, axis, false, folding);
    akin_var divisors = akin_fold(program, x, axis, axis + 1, folding);
    return akin_map(program, x, x.shape, (akin_mapping){AKIN_MAP_div, .b = &divisors});
}

akin_var akin_softmax(akin_program *program, akin_var x, size_t axis) {
    akin_folding sum = akin_plain_folding(AKIN_FOLD_SUM);
    if (can_be_held(&x, axis))
        return rescale_rows(program, x, axis, true, sum);
    akin_var greatest = akin_fold(program, x, axis, axis + 1, akin_plain_folding(AKIN_FOLD_MAX));
    akin_var weights =
        akin_map(program, x, x.shape, (akin_mapping){AKIN_MAP_exp_of_difference, .b = &greatest});
    return akin_divide_by_fold(program, weights, axis, sum);
}
