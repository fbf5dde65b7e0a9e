#include "kernels/tensor/routines/routines.h"
#include "protocol/common.h"

#include <tgmath.h>

#define CASE(name, form, value, summary)                 \
    case AKIN_MAP_##name:                                \
        for (size_t i = 0; i < count; i++) {             \
            real a = as[i * a_step], b = bs[i * b_step]; \
            (void)b;                                     \
            if (AKIN_##form == AKIN_TEST)                \
                ((uint8_t *)out)[at + i] = (value) != 0; \
            else                                         \
                ((real *)out)[at + i] = (real)(value);   \
        }                                                \
        break;

/* Maps so many values along the innermost axis. */
#define DEFINE_RUN(name, type)                                                                \
    static void name(char *base, const akin_map_args *args, size_t at, size_t count) {        \
        typedef type real;                                                                    \
        akin_sources from = akin_walk_find(&args->walk, (uint32_t)at);                        \
        const real alpha = (real)args->alpha, number = (real)args->number;                    \
        const real *as = (const real *)(base + args->a) + from.of[0];                         \
        const real *bs = args->has_b ? (const real *)(base + args->b) + from.of[1] : &number; \
        size_t a_step = args->walk.strides[0][0], b_step = args->walk.strides[1][0];          \
        void *out = base + args->out;                                                         \
        switch (args->op) { AKIN_MAPS(CASE) }                                                 \
    }

DEFINE_RUN(map_narrow, float)
DEFINE_RUN(map_wide, double)

static void map_range(char *base, const void *untyped, size_t first, size_t end) {
    const akin_map_args *args = untyped;
    size_t row = args->walk.sizes[0];
    for (size_t count; first < end; first += count) {
        count = akin_min(end - first, row - first % row);
        (args->is_wide ? map_wide : map_narrow)(base, args, first, count);
    }
}

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_map_args *args = untyped;
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, map_range, args, args->count, 2, err);
    size_t size = args->is_wide ? sizeof(double) : sizeof(float);
    AKIN_TRY(akin_exec_pace(exec, 3 * (size_t)args->count, err));
    return exec->ops->launch(exec, args->is_wide ? "map_f64" : "map_f32", args, 0,
                             akin_ceil_div(args->count * size, AKIN_MAPPED_BYTES), 0, err);
}

akin_var akin_map(akin_program *program, akin_var a, akin_shape shape, akin_mapping mapping) {
    const akin_var *b = mapping.b;
    akin_var out = akin_program_var(program, mapping.gives_bool ? AKIN_BOOL : a.type, shape);
    akin_map_args args = {
        .op = mapping.op,
        .gives_bool = mapping.gives_bool,
        .has_b = b != NULL,
        .is_wide = a.type == AKIN_F64,
        .count = (uint32_t)akin_var_values(&out),
        .walk = akin_walk_over(&shape, akin_broadcast_strides(&a.shape, &shape),
                               b ? akin_broadcast_strides(&b->shape, &shape) : (akin_strides){{0}}),
        .a = a.at,
        .b = b ? b->at : 0,
        .out = out.at,
        .number = mapping.number,
        .alpha = mapping.alpha,
    };
    AKIN_EMIT(program, &out, run, args);
    return out;
}
