/* Where each value of a dense output comes from, in one or two strided inputs. This compiles as
 * CUDA too. */
#pragma once

#include "kernels/common/portable.h"

typedef struct {
    uint32_t rank; /* At least 1. Axis 0 is the innermost. */
    uint32_t sizes[AKIN_MAX_RANK], strides[2][AKIN_MAX_RANK];
} akin_walk;

typedef struct {
    uint32_t of[2];
} akin_sources;

AKIN_INLINE akin_sources akin_walk_find(const akin_walk *walk, uint32_t at) {
    akin_sources sources = {{0, 0}};
    for (uint32_t axis = 0; axis < walk->rank; axis++) {
        uint32_t rest = axis + 1 < walk->rank ? at / walk->sizes[axis] : 0;
        uint32_t index = at - rest * walk->sizes[axis];
        sources.of[0] += index * walk->strides[0][axis];
        sources.of[1] += index * walk->strides[1][axis];
        at = rest;
    }
    return sources;
}
