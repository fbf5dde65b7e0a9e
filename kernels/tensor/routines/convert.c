/* Converting and filling. */
#include "kernels/tensor/each.h"
#include "kernels/tensor/routines/move.h"

typedef struct {
    uint64_t pattern[2];
    size_t out;
} fill_args;

AKIN_EACH(convert_any, akin_convert_args) {
    akin_put_scalar(args->to, base + args->out, at,
                    akin_get_scalar(args->from, base + args->x, at));
}

AKIN_EACH(fill_pattern, fill_args) {
    memcpy(__builtin_assume_aligned(base + args->out + at * sizeof args->pattern, 16),
           args->pattern, sizeof args->pattern);
}

#ifndef __CUDACC__

#include "kernels/tensor/kernel.h"
#include "kernels/tensor/routines/routines.h"
#include "protocol/common.h"

static akin_status run_convert(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_convert_args *args = untyped;
    unsigned types = AKIN_TYPE_BIT(args->from) | AKIN_TYPE_BIT(args->to);
    if (!exec->is_gpu || types & ~(AKIN_REAL_TYPES | AKIN_HALF_TYPES))
        return akin_exec_each(exec, &convert_any, args, args->count, 4, err);
    AKIN_TRY(akin_exec_pace(exec, (size_t)2 * args->count, err));
    return exec->ops->launch(exec, "move_floats", args, 0,
                             akin_ceil_div(args->count, AKIN_CONVERTED), 0, err);
}

akin_var akin_convert(akin_program *program, akin_var x, akin_type type) {
    if (x.type == type)
        return x;
    akin_var out = akin_program_var(program, type, x.shape);
    akin_convert_args args = {x.type, type, (uint32_t)akin_var_values(&x), x.at, out.at};
    AKIN_EMIT(program, &out, run_convert, args);
    return out;
}

typedef struct {
    fill_args args;
    size_t count;
} filling;

static akin_status run_fill(akin_exec *exec, const void *untyped, akin_error *err) {
    const filling *self = untyped;
    return akin_exec_each(exec, &fill_pattern, &self->args, self->count, 4, err);
}

akin_var akin_fill(akin_program *program, akin_type type, akin_shape shape, const void *value) {
    akin_var out = akin_program_var(program, type, shape);
    filling self = {{.out = out.at}, akin_ceil_div(akin_var_bytes(&out), sizeof self.args.pattern)};
    for (size_t at = 0; at < sizeof self.args.pattern; at += akin_type_size(type))
        memcpy((char *)self.args.pattern + at, value, akin_type_size(type));
    AKIN_EMIT(program, &out, run_fill, self);
    return out;
}

#endif
