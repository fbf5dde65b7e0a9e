#include "daemon/cuda/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static akin_status load_code(const akin_card *card, akin_module *module, akin_error *err) {
    /* A copy is aligned, and ends in the NUL that PTX needs. */
    char *code = calloc(module->code.size + 1, 1);
    if (!code)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load the module %s", module->name);
    memcpy(code, module->code.bytes, module->code.size);

    char log[200] = "", doing[sizeof log + 128];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; // NOLINT(performance-no-int-to-ptr)
    CUresult result = card->driver.ModuleLoadDataEx(&module->handle, code, 2, options, values);
    free(code);
    snprintf(doing, sizeof doing, "loading the module %s as %s%s%s", module->name,
             module->code.target, log[0] ? ": " : "", log);
    return akin_cuda_check(&card->driver, result, doing, err);
}

akin_status akin_module_load(const akin_card *card, akin_module_source source, bool only_ptx,
                             akin_module *out, akin_error *err) {
    akin_module module = {.name = source.name};
    akin_error why;
    akin_status status = akin_image_choose(source.image, source.size, card->capability, only_ptx,
                                           &module.code, &why);
    if (status != AKIN_OK)
        return akin_fail(err, status, "cannot load the module %s on the %s: %s", source.name,
                         card->name, why.message);
    AKIN_TRY(load_code(card, &module, err));
    *out = module;
    return AKIN_OK;
}

akin_status akin_module_entry(const akin_card *card, const akin_module *module, const char *entry,
                              CUfunction *out, akin_error *err) {
    CUresult result = card->driver.ModuleGetFunction(out, module->handle, entry);
    if (result == CUDA_ERROR_NOT_FOUND)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the module %s has no entry named %s; kernels must be extern \"C\"",
                         module->name, entry);
    return akin_cuda_check(&card->driver, result, "loading a kernel", err);
}

void akin_module_unload(const akin_card *card, akin_module *module) {
    if (module->handle)
        card->driver.ModuleUnload(module->handle);
    module->handle = NULL;
}
