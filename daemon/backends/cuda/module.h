/* The one loader of GPU code. It checks the card, the target and the entry names. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/cuda/image.h"

/* The fatbins of kernels/cuda, which are embedded in the program. The tensor kernels' come last. */
#define AKIN_BUILTIN_MODULES(X)           \
    X(VECTORS, vectors)                   \
    X(ENCODE, encode)                     \
    X(SCREEN_HOPPER, screen_hopper)       \
    X(SCREEN_PORTABLE, screen_portable)   \
    X(SCREEN_FLOAT64, screen_float64)     \
    X(LISTING, listing)                   \
    X(FINISH, finish)                     \
    X(FILTERING, filtering)               \
    X(THINNING, thinning)                 \
    X(PAIRS, pairs)                       \
    X(DENSE, dense)                       \
    X(PRODUCT_HOPPER, product_hopper)     \
    X(PRODUCT_PORTABLE, product_portable) \
    X(HOPFIELD, hopfield)                 \
    X(ATTEND, attend)                     \
    X(MAP, map)                           \
    X(FOLD, fold)                         \
    X(RESCALE, rescale)                   \
    X(MOVE, move)                         \
    X(EACH, each)

#define AKIN_MODULE_CONSTANT(NAME, name) AKIN_MODULE_##NAME,
typedef enum { AKIN_BUILTIN_MODULES(AKIN_MODULE_CONSTANT) AKIN_MODULE_COUNT } akin_builtin;
#define AKIN_FIRST_TENSOR_MODULE AKIN_MODULE_MAP

typedef struct {
    const char *name;
    CUmodule handle;
    akin_code code;
} akin_module;

const char *akin_builtin_name(akin_builtin builtin);
akin_status akin_module_load(const akin_card *card, akin_builtin builtin, bool only_ptx,
                             akin_module *out, akin_error *err);
/* Loads a module whose `code` has already been chosen and checked. */
CUresult akin_module_load_code(const akin_card *card, akin_module *module, akin_build_log *log);
akin_status akin_module_entry(const akin_card *card, const akin_module *module, const char *entry,
                              CUfunction *out, akin_error *err);
/* Accepts a module that was never loaded. */
void akin_module_unload(const akin_card *card, akin_module *module);
