#include "protocol/shape.h"

#include <stdio.h>
#include <string.h>

size_t akin_shape_span(const akin_shape *shape, size_t first, size_t end) {
    size_t product = 1;
    for (size_t i = first; i < end; i++)
        if (__builtin_mul_overflow(product, shape->of[i], &product))
            product = SIZE_MAX; /* A later 0 still makes it 0. */
    return product;
}

bool akin_shape_is_allowed(const akin_shape *shape) {
    akin_shape filled = *shape;
    for (size_t i = 0; i < filled.rank; i++)
        filled.of[i] += filled.of[i] == 0;
    return akin_shape_values(&filled) <= INT32_MAX;
}

bool akin_shapes_agree(const akin_shape *a, const akin_shape *b) {
    return a->rank == b->rank && memcmp(a->of, b->of, a->rank * sizeof *a->of) == 0;
}

akin_shape_text akin_describe_shape(const akin_shape *shape) {
    akin_shape_text out = {"["};
    size_t at = 1;
    for (size_t i = 0; i < shape->rank; i++)
        at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%s%zu", i ? ", " : "",
                               shape->of[i]);
    snprintf(out.text + at, sizeof out.text - at, "]");
    return out;
}
