/* The work that a vendor's library may be given. Places are offsets into the workspace, types are
 * f32 or f64, and no size is 0. This compiles as CUDA too. */
#pragma once

#include "kernels/common/portable.h"

/* c = alpha a b + beta c, in rows. On a GPU it may be f16 or bf16. */
typedef struct {
    akin_type type;
    bool trans_a, trans_b, tf32;
    size_t batch, m, n, k;
    size_t a, b, c;
    size_t a_pitch, b_pitch, c_pitch;    /* Values from one stored row to the next, */
    size_t a_stride, b_stride, c_stride; /* and from one matrix to the next. */
    double alpha, beta;
} akin_gemm_args;

/* With its places moved to that matrix, row and column. A value has `size` bytes. */
AKIN_INLINE akin_gemm_args akin_gemm_part(const akin_gemm_args *args, size_t size, size_t matrix,
                                          size_t row, size_t column) {
    akin_gemm_args part = *args;
    part.a += size * (matrix * args->a_stride + row * (args->trans_a ? 1 : args->a_pitch));
    part.b += size * (matrix * args->b_stride + column * (args->trans_b ? args->b_pitch : 1));
    part.c += size * (matrix * args->c_stride + row * args->c_pitch + column);
    return part;
}

/* How a window moves over a plane. Each pair is the height and the width. */
typedef struct {
    int64_t in[2], out[2], size[2], stride[2], padding[2], dilation[2];
} akin_window_walk;

typedef struct {
    akin_type type;
    size_t batch, in_channels, out_channels, groups;
    akin_window_walk walk;
    size_t x, weight, y;
} akin_conv_args;

typedef struct {
    akin_type type;
    bool takes_max, counts_padding;
    size_t planes;
    akin_window_walk walk;
    size_t x, y;
} akin_pool_args;

/* cuFFT is given so many bytes of signals at a time, or one signal. */
#define AKIN_FFT_BYTES_AT_ONCE ((size_t)32 << 20)

/* Of `batch` signals one after the other, in c64 or c128, without any scaling. */
typedef struct {
    akin_type type;
    bool is_inverse;
    size_t batch, length;
    size_t x, y;
} akin_fft_args;

/* Whether no prime above 5 divides it. */
AKIN_INLINE bool akin_is_smooth(size_t length) {
    for (size_t prime = 2; prime <= 5; prime++)
        while (length % prime == 0)
            length /= prime;
    return length == 1;
}

/* The taps of one window along one axis that fall on the plane: those from `first` up to `end`. Tap
 * 0 would be at `origin`. */
typedef struct {
    int64_t origin, first, end;
} akin_taps;

AKIN_INLINE akin_taps akin_window_taps(const akin_window_walk *walk, int axis, size_t output) {
    int64_t origin = (int64_t)output * walk->stride[axis] - walk->padding[axis];
    int64_t step = walk->dilation[axis], end = (walk->in[axis] - origin + step - 1) / step;
    akin_taps taps = {origin, origin < 0 ? (step - 1 - origin) / step : 0,
                      end < walk->size[axis] ? end : walk->size[axis]};
    return taps;
}
