/* A deferral is the part of a selection that is left for a search's pass to apply. It owns a
 * deferred filter, and all that this points to. */
#pragma once

#include "daemon/engine/memory/deferred_filter.h"
#include "protocol/common.h"

#include <stdlib.h>

typedef struct {
    akin_deferred_filter filter;
    size_t references;
    uint32_t slots[];
} akin_deferral;

/* Both accept NULL. */
static inline akin_deferral *akin_deferral_hold(akin_deferral *deferral) {
    if (deferral)
        deferral->references++;
    return deferral;
}

static inline void akin_deferral_release(akin_deferral *deferral) {
    if (deferral && --deferral->references == 0)
        free(deferral);
}
