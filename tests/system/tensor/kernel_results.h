/* Compares a kernel's result with a stored one, whose format tests/kernels/make_cases.py
 * describes. */
#pragma once

#include "protocol/tensor.h"

typedef struct {
    akin_type type;
    akin_shape shape;
    uint8_t *bytes;
} kernel_result;

/* Fails with the first difference that it finds. */
akin_status kernel_result_check(const kernel_result *result, const msgpack_object *expected,
                                akin_error *err);
