/* The one loader of GPU code. It checks the card, the target and the entry names. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/cuda/image.h"

typedef struct {
    const char *name;
    const void *image;
    size_t size;
} akin_module_source;

typedef struct {
    const char *name;
    CUmodule handle;
    akin_code code;
} akin_module;

akin_status akin_module_load(const akin_card *card, akin_module_source source, bool only_ptx,
                             akin_module *out, akin_error *err);
/* Loads a module whose `code` has already been chosen and checked. */
CUresult akin_module_load_code(const akin_card *card, akin_module *module, akin_build_log *log);
akin_status akin_module_entry(const akin_card *card, const akin_module *module, const char *entry,
                              CUfunction *out, akin_error *err);
/* Accepts a module that was never loaded. */
void akin_module_unload(const akin_card *card, akin_module *module);
