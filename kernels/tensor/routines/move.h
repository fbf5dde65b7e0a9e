/* Copies that rearrange or convert values. This compiles as CUDA too. */
#pragma once

#include "kernels/tensor/routines/walk.h"

enum {
    AKIN_GATHERED = 4,  /* Values, by each thread of a GPU. */
    AKIN_CONVERTED = 8, /* Likewise. */
    AKIN_SQUARE_BLOCK = 256,
    AKIN_SQUARE_SHARED_BYTES = 32 * 33 * 16,
};

/* The side of the squares in which values of that size are transposed. */
#define AKIN_SQUARE_SIDE(size) ((size) <= 4 ? 64u : 32u)

typedef struct {
    uint32_t size; /* Of a value: 1, 2, 4, 8 or 16 bytes. */
    uint32_t count;
    akin_walk walk;
    size_t x, out;
} akin_gather_args;

/* The output's rows are the input's columns. The walk is over squares, across and then down, and
 * gives where each begins in the input and in the output. */
typedef struct {
    uint32_t size, rows, columns; /* Of the output. */
    uint32_t x_pitch, out_pitch;
    akin_walk walk;
    size_t x, out;
} akin_transpose_args;

typedef struct {
    akin_type from, to;
    uint32_t count;
    size_t x, out;
} akin_convert_args;
