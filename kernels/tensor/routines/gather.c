/* Transposing, broadcasting and slicing, which move values without looking at them. */
#include "kernels/tensor/routines/move.h"
#include "kernels/tensor/routines/routines.h"
#include "protocol/common.h"

#include <stdio.h>

enum { WIDEST = 16, LEAST_TRANSPOSED_SIDE = 12 };

/* With a constant size, the copy compiles to one move. */
static inline void copy_value(char *to, const char *from, size_t size) {
    switch (size) {
    case 4:
        memcpy(to, from, 4);
        break;
    case 8:
        memcpy(to, from, 8);
        break;
    default:
        memcpy(to, from, size);
    }
}

static void gather_range(char *base, const void *untyped, size_t first, size_t end) {
    const akin_gather_args *args = untyped;
    size_t size = args->size, row = args->walk.sizes[0], step = args->walk.strides[0][0] * size;
    while (first < end) {
        const char *from =
            base + args->x + akin_walk_find(&args->walk, (uint32_t)first).of[0] * size;
        for (size_t stop = akin_min(end, first + row - first % row); first < stop; from += step)
            copy_value(base + args->out + first++ * size, from, size);
    }
}

static akin_status launch_for_size(akin_exec *exec, const char *family, size_t size,
                                   const void *args, size_t threads, size_t block,
                                   akin_error *err) {
    char entry[32];
    snprintf(entry, sizeof entry, "move_%s_%zu", family, size);
    return exec->ops->launch(exec, entry, args, 0, threads, block, err);
}

static akin_status run_gather(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_gather_args *args = untyped;
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, gather_range, args, args->count, 2, err);
    AKIN_TRY(akin_exec_pace(exec, (size_t)4 * args->count, err));
    return launch_for_size(exec, "gather", args->size, args,
                           akin_ceil_div(args->count, AKIN_GATHERED), 0, err);
}

static size_t squares_of(const akin_transpose_args *args) {
    size_t squares = 1;
    for (size_t axis = 0; axis < args->walk.rank; axis++)
        squares *= args->walk.sizes[axis];
    return squares;
}

static void transpose_range(char *base, const void *untyped, size_t first, size_t end) {
    const akin_transpose_args *args = untyped;
    size_t size = args->size, side = AKIN_SQUARE_SIDE(size), across = args->walk.sizes[0];
    for (size_t square = first; square < end; square++) {
        akin_sources corner = akin_walk_find(&args->walk, (uint32_t)square);
        size_t columns = akin_min(side, args->columns - square % across * side);
        size_t rows = akin_min(side, args->rows - square / across % args->walk.sizes[1] * side);
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < columns; column++)
                copy_value(
                    base + args->out + (corner.of[1] + row * args->out_pitch + column) * size,
                    base + args->x + (corner.of[0] + column * args->x_pitch + row) * size, size);
    }
}

static akin_status run_transpose(akin_exec *exec, const void *untyped, akin_error *err) {
    const akin_transpose_args *args = untyped;
    size_t side = AKIN_SQUARE_SIDE(args->size), squares = squares_of(args);
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, transpose_range, args, squares, side * side, err);
    AKIN_TRY(akin_exec_pace(exec, 2 * squares * side * side, err));
    return launch_for_size(exec, "transpose", args->size, args, squares * AKIN_SQUARE_BLOCK,
                           AKIN_SQUARE_BLOCK, err);
}

static bool can_pair(const akin_gather_args *args) {
    const akin_walk *walk = &args->walk;
    for (size_t axis = 1; axis < walk->rank; axis++)
        if (walk->strides[0][axis] % 2)
            return false;
    return walk->strides[0][0] == 1 && walk->sizes[0] % 2 == 0 && args->x / args->size % 2 == 0;
}

/* Takes neighbours that stay together as one larger value. */
static void widen(akin_gather_args *args) {
    akin_walk *walk = &args->walk;
    while (args->size < WIDEST && can_pair(args)) {
        args->size *= 2;
        args->count /= 2;
        walk->sizes[0] /= 2;
        for (size_t axis = 1; axis < walk->rank; axis++)
            walk->strides[0][axis] /= 2;
    }
}

/* The axis along which the input is dense, if squares are worth it; or 0. */
static size_t find_transposed_axis(const akin_walk *walk) {
    for (size_t axis = 1; axis < walk->rank; axis++)
        if (walk->strides[0][axis] == 1 && walk->strides[0][0] > 1 &&
            akin_min(walk->sizes[axis], walk->sizes[0]) >= LEAST_TRANSPOSED_SIDE)
            return axis;
    return 0;
}

static akin_transpose_args transpose_of(const akin_gather_args *plain, size_t dense_axis) {
    const akin_walk *walk = &plain->walk;
    uint32_t side = AKIN_SQUARE_SIDE(plain->size), out_stride = walk->sizes[0];
    akin_transpose_args args = {plain->size,         walk->sizes[dense_axis], walk->sizes[0],
                                walk->strides[0][0], .walk.rank = 2,          .x = plain->x,
                                .out = plain->out};
    for (size_t axis = 1; axis < walk->rank; out_stride *= walk->sizes[axis++]) {
        if (axis == dense_axis) {
            args.out_pitch = out_stride;
            continue;
        }
        args.walk.sizes[args.walk.rank] = walk->sizes[axis];
        args.walk.strides[0][args.walk.rank] = walk->strides[0][axis];
        args.walk.strides[1][args.walk.rank++] = out_stride;
    }
    args.walk.sizes[0] = (uint32_t)akin_ceil_div(args.columns, side);
    args.walk.sizes[1] = (uint32_t)akin_ceil_div(args.rows, side);
    args.walk.strides[0][0] = side * args.x_pitch;
    args.walk.strides[1][1] = side * args.out_pitch;
    args.walk.strides[1][0] = args.walk.strides[0][1] = side;
    return args;
}

static akin_var gather(akin_program *program, akin_var x, akin_shape shape, akin_walk walk) {
    akin_var out = akin_program_var(program, x.type, shape);
    akin_gather_args args = {(uint32_t)akin_type_size(x.type), (uint32_t)akin_var_values(&out),
                             walk, x.at, out.at};
    size_t dense_axis = find_transposed_axis(&walk);
    if (dense_axis) {
        akin_transpose_args squares = transpose_of(&args, dense_axis);
        AKIN_EMIT(program, &out, run_transpose, squares);
    } else {
        widen(&args);
        AKIN_EMIT(program, &out, run_gather, args);
    }
    return out;
}

akin_var akin_broadcast(akin_program *program, akin_var x, akin_shape shape) {
    akin_strides strides = akin_broadcast_strides(&x.shape, &shape);
    return gather(program, x, shape, akin_walk_over(&shape, strides, strides));
}

akin_var akin_narrow(akin_program *program, akin_var x, size_t axis, size_t start, size_t length) {
    akin_strides strides = akin_broadcast_strides(&x.shape, &x.shape);
    akin_shape shape = x.shape;
    shape.of[axis] = length;
    x.at += start * strides.of[axis] * akin_type_size(x.type);
    return gather(program, x, shape, akin_walk_over(&shape, strides, strides));
}

akin_var akin_permute(akin_program *program, akin_var x, const size_t *axes) {
    akin_strides own = akin_broadcast_strides(&x.shape, &x.shape), strides = own;
    akin_shape shape = x.shape;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.of[i] = x.shape.of[axes[i]];
        strides.of[i] = own.of[axes[i]];
    }
    akin_walk walk = akin_walk_over(&shape, strides, strides);
    return walk.rank == 1 ? (akin_var){x.type, shape, x.at} : gather(program, x, shape, walk);
}

akin_var akin_swap_axes(akin_program *program, akin_var x, size_t first, size_t second) {
    size_t axes[AKIN_MAX_RANK];
    for (size_t i = 0; i < AKIN_MAX_RANK; i++)
        axes[i] = i == first ? second : i == second ? first : i;
    return akin_permute(program, x, axes);
}
