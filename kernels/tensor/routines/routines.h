/* The operations that rules are written in. Each adds its instructions, and gives its result. */
#pragma once

#include "kernels/tensor/program.h"
#include "kernels/tensor/routines/fold_args.h"
#include "kernels/tensor/routines/map_args.h"

/* ---- Shapes ---- */

typedef struct {
    size_t of[AKIN_MAX_RANK];
} akin_strides;

akin_status akin_broadcast_shapes(const akin_shape *a, const akin_shape *b, akin_shape *out,
                                  akin_error *err);
bool akin_shape_broadcasts_to(const akin_shape *from, const akin_shape *to);
/* For reading a tensor of the shape `from` as one of the shape `to`. */
akin_strides akin_broadcast_strides(const akin_shape *from, const akin_shape *to);
/* Joins the axes that can be walked as one. */
akin_walk akin_walk_over(const akin_shape *shape, akin_strides a, akin_strides b);

/* ---- Any type ---- */

/* These give x itself if there is nothing to do. */
akin_var akin_convert(akin_program *program, akin_var x, akin_type type);
akin_var akin_permute(akin_program *program, akin_var x, const size_t *axes);
akin_var akin_swap_axes(akin_program *program, akin_var x, size_t first, size_t second);

/* Always a new tensor. */
akin_var akin_broadcast(akin_program *program, akin_var x, akin_shape shape);
akin_var akin_narrow(akin_program *program, akin_var x, size_t axis, size_t start, size_t length);
/* `value` points to one of that type. */
akin_var akin_fill(akin_program *program, akin_type type, akin_shape shape, const void *value);

/* ---- f32 or f64 ---- */

typedef struct {
    akin_map_op op;
    bool gives_bool;
    const akin_var *b; /* Of a's type; or NULL, for `number`. */
    double number, alpha;
} akin_mapping;

/* a and b are broadcast to `shape`. */
akin_var akin_map(akin_program *program, akin_var a, akin_shape shape, akin_mapping mapping);

typedef struct {
    akin_fold_op op;
    akin_fold_ending ending;
    const akin_var *weights; /* Optional, for a sum: of x's type, and its shape up to the axis. */
} akin_folding;

/* With an ending that changes nothing. */
akin_folding akin_plain_folding(akin_fold_op op);
akin_status akin_norm_folding(double p, akin_folding *out, akin_error *err);
/* Over the axes from `first` up to `end`, which are left with the size 1. */
akin_var akin_fold(akin_program *program, akin_var x, size_t first, size_t end,
                   akin_folding folding);
/* Returns the least power of two that reaches `count`, or else `most`. */
uint32_t akin_power_of_two_for(size_t count, uint32_t most);

akin_var akin_softmax(akin_program *program, akin_var x, size_t axis);
akin_var akin_divide_by_fold(akin_program *program, akin_var x, size_t axis, akin_folding folding);

/* ---- Fourier transforms on a CPU ---- */

/* The work memory is enough for KISS FFT's tables too. */
size_t akin_fourier_work_bytes(const akin_fft_args *args);
akin_status akin_fourier_run(akin_exec *exec, const akin_fft_args *args, akin_error *err);
