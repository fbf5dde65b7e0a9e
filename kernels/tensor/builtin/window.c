#include "kernels/tensor/builtin/window.h"

#include <inttypes.h>

enum { MOST = 1 << 24 }; /* The limit keeps sums and products of these numbers from overflowing. */

akin_status akin_call_pair(const akin_call *call, const char *name, int64_t least, int64_t out[2],
                           akin_error *err) {
    const akin_param_value *value = akin_call_value(call, name);
    if (value->count != 1 && value->count != 2)
        return akin_fail(err, AKIN_INVALID, "%s must be one integer, or two for height and width",
                         name);
    for (size_t i = 0; i < 2; i++) {
        out[i] = value->integers[i % value->count];
        if (out[i] < least || out[i] > MOST)
            return akin_fail(err, AKIN_INVALID,
                             "%s is %" PRId64 ", but must be from %" PRId64 " to %d", name, out[i],
                             least, MOST);
    }
    return AKIN_OK;
}

akin_status akin_window_fit(const akin_shape *x, bool rounds_up, akin_window_walk *walk,
                            akin_error *err) {
    if ((x->rank != 3 && x->rank != 4) || !akin_shape_span(x, x->rank - 3, x->rank))
        return akin_fail(err, AKIN_INVALID,
                         "x is %s, but must be [n, c, h, w] or [c, h, w], with no 0 other than n",
                         akin_describe_shape(x).text);
    for (size_t i = 0; i < 2; i++) {
        int64_t in = walk->in[i] = (int64_t)x->of[x->rank - 2 + i], stride = walk->stride[i];
        int64_t reach = walk->dilation[i] * (walk->size[i] - 1) + 1;
        int64_t room = in + 2 * walk->padding[i] - reach + (rounds_up ? stride - 1 : 0);
        if (room < 0)
            return akin_fail(err, AKIN_INVALID,
                             "the window's %s is %" PRId64 ", but that of x is %" PRId64
                             " with its padding",
                             i ? "width" : "height", reach, in + 2 * walk->padding[i]);
        walk->out[i] = room / stride + 1;
        /* Rounding up adds no window that would begin in the padding at the end. */
        walk->out[i] -= rounds_up && (walk->out[i] - 1) * stride >= in + walk->padding[i];
    }
    return AKIN_OK;
}

akin_shape akin_window_output(const akin_shape *x, const akin_window_walk *walk) {
    akin_shape shape = *x;
    shape.of[shape.rank - 2] = (size_t)walk->out[0];
    shape.of[shape.rank - 1] = (size_t)walk->out[1];
    return shape;
}
