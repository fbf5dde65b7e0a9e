/* The fatbins of kernels/cuda, embedded in the program. */
#pragma once

#include "daemon/backends/cuda/module.h"

typedef enum {
    AKIN_MODULE_VECTORS,
    AKIN_MODULE_SCREEN_HOPPER,
    AKIN_MODULE_SCREEN_PORTABLE,
    AKIN_MODULE_SCREEN_FLOAT64,
    AKIN_MODULE_FLOOR,
    AKIN_MODULE_FINISH,
    AKIN_MODULE_PAIRS,
    AKIN_MODULE_DENSE,
    AKIN_MODULE_PRODUCT_HOPPER,
    AKIN_MODULE_PRODUCT_PORTABLE,
    AKIN_MODULE_HOPFIELD,
    AKIN_MODULE_ATTEND,
    AKIN_MODULE_MAP,
    AKIN_MODULE_FOLD,
    AKIN_MODULE_RESCALE,
    AKIN_MODULE_MOVE,
    AKIN_MODULE_EACH,
    AKIN_MODULE_COUNT,
    AKIN_FIRST_LIBRARY_MODULE = AKIN_MODULE_MAP,
} akin_builtin;

akin_module_source akin_builtin_source(akin_builtin module);
