/* The shapes of the tensors that kernels take and give. */
#pragma once

#include "akin_types.h"

#define AKIN_KERNEL_TYPES "f32, f64, f16, bf16, f8, i8, u8, i64, bool, c64 or c128"

typedef struct {
    size_t rank;
    size_t of[AKIN_MAX_RANK];
} akin_shape;

/* The product of the sizes from `first` up to `end`; SIZE_MAX if it overflows. */
size_t akin_shape_span(const akin_shape *shape, size_t first, size_t end);
/* Whether its sizes other than 0 multiply to under 2^31, so that any span of it fits an int. */
bool akin_shape_is_allowed(const akin_shape *shape);
bool akin_shapes_agree(const akin_shape *a, const akin_shape *b);

static inline size_t akin_shape_values(const akin_shape *shape) {
    return akin_shape_span(shape, 0, shape->rank);
}

typedef struct {
    char text[AKIN_MAX_RANK * 22 + 3];
} akin_shape_text;

/* "[32, 128, 768]" */
akin_shape_text akin_describe_shape(const akin_shape *shape);

static inline bool akin_type_is_complex(akin_type type) {
    return type == AKIN_C64 || type == AKIN_C128;
}
