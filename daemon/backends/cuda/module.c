#include "daemon/backends/cuda/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The build gives the assembler the folder of the fatbins. */
#define EMBED(NAME, name)                                                          \
    __asm__(".pushsection .rodata\n"                                               \
            "akin_" #name "_start: .incbin \"" #name ".fatbin\"\n"                 \
            "akin_" #name "_end:\n"                                                \
            ".popsection");                                                        \
    __attribute__((visibility("hidden"))) extern const char akin_##name##_start[], \
        akin_##name##_end[];
AKIN_BUILTIN_MODULES(EMBED)

#define ROW(NAME, name) {#name, akin_##name##_start, akin_##name##_end},
static const struct { const char *name, *start, *end; } builtins[] = {AKIN_BUILTIN_MODULES(ROW)};

const char *akin_builtin_name(akin_builtin builtin) {
    return builtins[builtin].name;
}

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

akin_status akin_module_load(const akin_card *card, akin_builtin builtin, bool only_ptx,
                             akin_module *out, akin_error *err) {
    const char *name = out->name = builtins[builtin].name, *image = builtins[builtin].start;
    size_t size = (uintptr_t)builtins[builtin].end - (uintptr_t)image;
    akin_error why;
    if (akin_image_choose(image, size, card->capability, only_ptx, &out->code, &why) != AKIN_OK)
        return akin_fail(err, why.status, "cannot load the module %s on the %s: %s", name,
                         card->name, why.message);
    akin_build_log log = {""};
    char doing[328];
    CUresult result = akin_module_load_code(card, out, &log);
    snprintf(doing, sizeof doing, "loading the module %s as %s%s%.200s", name, out->code.target,
             log.text[0] ? ": " : "", log.text);
    return akin_cuda_check(&card->driver, result, doing, err);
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
