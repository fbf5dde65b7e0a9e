#include "kernels/tensor/routines/routines.h"
#include "protocol/common.h"

static size_t size_from_end(const akin_shape *shape, size_t back) {
    return back < shape->rank ? shape->of[shape->rank - 1 - back] : 1;
}

bool akin_shape_broadcasts_to(const akin_shape *from, const akin_shape *to) {
    for (size_t back = 0; back < from->rank; back++)
        if (size_from_end(from, back) != 1 && size_from_end(from, back) != size_from_end(to, back))
            return false;
    return from->rank <= to->rank;
}

akin_status akin_broadcast_shapes(const akin_shape *a, const akin_shape *b, akin_shape *out,
                                  akin_error *err) {
    *out = (akin_shape){.rank = akin_max(a->rank, b->rank)};
    for (size_t back = 0; back < out->rank; back++)
        out->of[out->rank - 1 - back] = size_from_end(size_from_end(a, back) == 1 ? b : a, back);
    if (akin_shape_broadcasts_to(b, out))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "the shapes %s and %s cannot be broadcast: from the end, their sizes must be "
                     "equal or 1",
                     akin_describe_shape(a).text, akin_describe_shape(b).text);
}

akin_strides akin_broadcast_strides(const akin_shape *from, const akin_shape *to) {
    akin_strides strides = {{0}};
    for (size_t back = 0, stride = 1; back < from->rank; stride *= size_from_end(from, back++))
        strides.of[to->rank - 1 - back] = size_from_end(from, back) == 1 ? 0 : stride;
    return strides;
}

akin_walk akin_walk_over(const akin_shape *shape, akin_strides a, akin_strides b) {
    akin_walk walk = {.sizes = {1}};
    for (size_t axis = shape->rank; axis--;) {
        if (shape->of[axis] == 1)
            continue;
        size_t last = walk.rank ? walk.rank - 1 : 0, size = walk.sizes[last];
        if (walk.rank && a.of[axis] == size * walk.strides[0][last] &&
            b.of[axis] == size * walk.strides[1][last]) {
            walk.sizes[last] *= (uint32_t)shape->of[axis];
            continue;
        }
        walk.sizes[walk.rank] = (uint32_t)shape->of[axis];
        walk.strides[0][walk.rank] = (uint32_t)a.of[axis];
        walk.strides[1][walk.rank++] = (uint32_t)b.of[axis];
    }
    walk.rank += walk.rank == 0;
    return walk;
}
