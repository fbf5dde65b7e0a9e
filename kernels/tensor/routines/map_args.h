/* The element-wise family. Everything about it is generated from these lists, on both back ends. */
#pragma once

#include "kernels/tensor/routines/walk.h"

/* X(name, form, its value in terms of a, b and alpha, summary) */
#define AKIN_ELEMENTWISE(X)                                   \
    X(axpy, SCALED, (alpha * a) + b, "alpha x + y")           \
    X(add, BINARY, a + b, "a + b")                            \
    X(sub, BINARY, a - b, "a - b")                            \
    X(mul, BINARY, (a * b), "a * b")                          \
    X(div, BINARY, a / b, "a / b")                            \
    X(eq, TEST, a == b, "Whether a = b")                      \
    X(ne, TEST, a != b, "Whether a differs from b")           \
    X(lt, TEST, a < b, "Whether a < b")                       \
    X(le, TEST, a <= b, "Whether a <= b")                     \
    X(gt, TEST, a > b, "Whether a > b")                       \
    X(ge, TEST, a >= b, "Whether a >= b")                     \
    X(relu, UNARY, a < 0 ? 0 : a, "max(x, 0)")                \
    X(sigmoid, UNARY, 1 / (1 + exp(-a)), "1 / (1 + exp(-x))") \
    X(tanh, UNARY, tanh(a), "The hyperbolic tangent")

/* With those that only other kernels use. */
#define AKIN_MAPS(X) AKIN_ELEMENTWISE(X) X(exp_of_difference, BINARY, exp(a - b), "")

typedef enum { AKIN_UNARY, AKIN_BINARY, AKIN_SCALED, AKIN_TEST } akin_map_form;

#define AKIN_MAP_NAME(name, ...) AKIN_MAP_##name,
typedef enum { AKIN_MAPS(AKIN_MAP_NAME) } akin_map_op;

enum { AKIN_MAPPED_BYTES = 32 }; /* Of each input, by one thread of a GPU. */

typedef struct {
    akin_map_op op;
    bool gives_bool;
    bool has_b; /* Otherwise b is `number`. */
    bool is_wide;
    uint32_t count;
    akin_walk walk;
    size_t a, b, out;
    double number, alpha;
} akin_map_args;

/* Whether the values of each 16 bytes of output lie together in the inputs, or are one value. */
AKIN_INLINE bool akin_map_is_packed(const akin_map_args *args) {
    return args->walk.rank == 1 || args->walk.sizes[0] % (args->is_wide ? 2 : 4) == 0;
}
