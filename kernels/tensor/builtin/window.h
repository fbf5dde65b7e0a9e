/* The parameters that conv2d and the poolings have in common. */
#pragma once

#include "kernels/tensor/kernel.h"

/* Reads one number, or two for the height and the width. */
akin_status akin_call_pair(const akin_call *call, const char *name, int64_t least, int64_t out[2],
                           akin_error *err);
/* Checks that x is [n, c, h, w] or [c, h, w], and fills in `in` and `out` from the rest. */
akin_status akin_window_fit(const akin_shape *x, bool rounds_up, akin_window_walk *walk,
                            akin_error *err);
/* x's shape, with the walk's output in place of its planes. */
akin_shape akin_window_output(const akin_shape *x, const akin_window_walk *walk);
