#include "daemon/backends/cuda/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

CUresult akin_module_load_code(const akin_card *card, akin_module *module, akin_build_log *log) {
    /* A copy is aligned, and ends in the NUL that PTX needs. */
    char *code = calloc(module->code.size + 1, 1);
    if (!code)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(code, module->code.bytes, module->code.size);
    *log = (akin_build_log){""};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log->text,
                      (void *)(sizeof log->text - 1)}; // NOLINT(performance-no-int-to-ptr)
    CUmodule handle = NULL;
    CUresult result = card->driver.ModuleLoadDataEx(&handle, code, 2, options, values);
    module->handle = result == CUDA_SUCCESS ? handle : NULL;
    free(code);
    return result;
}

static akin_status load_code(const akin_card *card, akin_module *module, akin_error *err) {
    akin_build_log log = {""};
    char doing[328];
    CUresult result = akin_module_load_code(card, module, &log);
    snprintf(doing, sizeof doing, "loading the module %s as %s%s%.200s", module->name,
             module->code.target, log.text[0] ? ": " : "", log.text);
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
