#include "daemon/backends/cuda/tensor/toolchain.h"
#include "daemon/backends/cuda/ptx.h"
#include "daemon/backends/cuda/tensor/vendors.h"

#include <stdio.h>
#include <stdlib.h>

akin_cuda_toolchain *akin_cuda_toolchain_enter(akin_toolchain *base) {
    akin_cuda_toolchain *self = AKIN_CONTAINER(base, akin_cuda_toolchain, base);
    self->card->driver.CtxSetCurrent(self->card->context);
    return self;
}

/* At equal occupancy the middle sizes come first: small blocks cost more to schedule, and large
 * ones leave more of the card idle at the end. */
static size_t best_occupancy_choice(akin_toolchain *base, const akin_function *function,
                                    const akin_launch_size *choices) {
    static const size_t order[AKIN_BLOCK_CHOICES] = {2, 1, 3, 0, 4};
    const akin_driver *cu = &akin_cuda_toolchain_enter(base)->card->driver;
    size_t best = 0, most = 0;
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++) {
        akin_launch_size size = choices[order[i]];
        int blocks = 0;
        if (size.block <= function->most_threads &&
            size.shared_bytes <= function->most_shared_bytes)
            cu->OccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function->handle,
                                                          (int)size.block, size.shared_bytes);
        if ((size_t)blocks * size.block > most) {
            most = (size_t)blocks * size.block;
            best = order[i];
        }
    }
    return best;
}

static CUresult measure(const akin_card *card, akin_function *function) {
    int threads, fixed_bytes;
    AKIN_CUDA_TRY(card->driver.FuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                                function->handle));
    AKIN_CUDA_TRY(card->driver.FuncGetAttribute(&fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                                function->handle));
    function->most_threads = (size_t)threads;
    function->most_shared_bytes = (size_t)(card->shared_bytes - fixed_bytes);
    return CUDA_SUCCESS;
}

/* An entry's name begins with that of its file. */
static akin_status find_builtin(akin_cuda_toolchain *self, const char *entry, CUfunction *out,
                                akin_error *err) {
    for (akin_builtin i = AKIN_FIRST_TENSOR_MODULE; i < AKIN_MODULE_COUNT; i++) {
        const char *name = akin_builtin_name(i);
        akin_module *module = &self->modules[i];
        if (strncmp(entry, name, strlen(name)) != 0)
            continue;
        if (!module->handle)
            AKIN_TRY(akin_module_load(self->card, i, self->only_ptx, module, err));
        return akin_module_entry(self->card, module, entry, out, err);
    }
    return akin_fail(err, AKIN_INTERNAL, "akind was built without the kernel %s", entry);
}

akin_status akin_cuda_toolchain_find(akin_cuda_toolchain *toolchain, const char *entry,
                                     CUfunction *out, size_t *block, akin_error *err) {
    pthread_mutex_lock(&toolchain->lock);
    akin_status status = find_builtin(toolchain, entry, out, err);
    pthread_mutex_unlock(&toolchain->lock);
    AKIN_TRY(status);
    akin_function function = {.handle = *out};
    AKIN_TRY(akin_card_check(toolchain->card, measure(toolchain->card, &function),
                             "loading a kernel", err));
    akin_launch_size choices[AKIN_BLOCK_CHOICES];
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++)
        choices[i] = (akin_launch_size){.block = akin_block_choice(i)};
    *block = akin_block_choice(best_occupancy_choice(&toolchain->base, &function, choices));
    return AKIN_OK;
}

static size_t best_occupancy_block(akin_toolchain *base, const char *entry) {
    size_t block = 0;
    akin_cuda_toolchain_find(akin_cuda_toolchain_enter(base), entry, &(CUfunction){0}, &block,
                             &(akin_error){0});
    return block;
}

/* Machine code does not show its parameters, but a driver from 12.4 on does. */
static akin_status check_parameters(const akin_driver *cu, CUfunction function,
                                    const akin_signature *wanted, akin_error *err) {
    akin_signature found = {.count = 0};
    CUresult result = CUDA_ERROR_NOT_SUPPORTED;
    for (size_t offset, size; cu->FuncGetParamInfo; found.count++) {
        result = cu->FuncGetParamInfo(function, found.count, &offset, &size);
        if (result != CUDA_SUCCESS)
            break;
        if (found.count < AKIN_MOST_ARGUMENTS)
            found.sizes[found.count] = size;
    }
    return result == CUDA_ERROR_INVALID_VALUE ? akin_signature_check(&found, wanted, err) : AKIN_OK;
}

static akin_status load_function(akin_cuda_toolchain *self, akin_blob code,
                                 const akin_signature *signature, akin_function *function,
                                 akin_build_log *log, akin_error *err) {
    const akin_card *card = self->card;
    akin_module *module = &function->module;
    module->name = signature->entry;
    AKIN_TRY(akin_image_check(code, card->capability, card->driver_version, signature,
                              &module->code, err));
    CUresult result = akin_module_load_code(card, module, log);
    if (result != CUDA_SUCCESS)
        return akin_card_check(self->card, result, "the driver cannot load it", err);
    AKIN_TRY(akin_module_entry(card, module, signature->entry, &function->handle, err));
    AKIN_TRY(check_parameters(&card->driver, function->handle, signature, err));
    result = measure(card, function);
    if (result == CUDA_SUCCESS)
        result = card->driver.FuncSetAttribute(function->handle,
                                               CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               (int)function->most_shared_bytes);
    return akin_card_check(self->card, result, "loading a kernel", err);
}

static void unload(akin_toolchain *base, akin_function *function) {
    akin_module_unload(akin_cuda_toolchain_enter(base)->card, &function->module);
    free(function);
}

static akin_status load(akin_toolchain *base, akin_blob code, const akin_signature *signature,
                        akin_function **out, akin_build_log *log, akin_error *err) {
    akin_function *function = calloc(1, sizeof *function);
    if (!function)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load a module");
    akin_status status =
        load_function(akin_cuda_toolchain_enter(base), code, signature, function, log, err);
    if (status == AKIN_OK)
        *out = function;
    else
        unload(base, function);
    return status;
}

static const char *target_of(const akin_function *function) {
    return function->module.code.target;
}

static akin_status compile(akin_toolchain *base, const char *file, akin_blob source,
                           const char *defines, akin_blob *out, akin_build_log *log,
                           akin_error *err) {
    int capability = AKIN_CONTAINER(base, akin_cuda_toolchain, base)->card->capability;
    return akin_nvrtc_compile(capability, file, source, defines, out, log, err);
}

void akin_cuda_toolchain_init(akin_cuda_toolchain *toolchain) {
    const akin_card *card = toolchain->card;
    toolchain->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    toolchain->base = (akin_toolchain){
        .vendors = {[AKIN_VENDOR_BLAS] = &akin_cublas,
                    [AKIN_VENDOR_DNN] = &akin_cudnn,
                    [AKIN_VENDOR_FFT] = &akin_cufft,
                    [AKIN_VENDOR_COMPILER] = &akin_nvrtc},
        .language = "CUDA",
        .compiler_name = "NVRTC",
        .compiler_version = akin_nvrtc_version,
        .compile = compile,
        .load = load,
        .unload = unload,
        .target_of = target_of,
        .best_occupancy_choice = best_occupancy_choice,
        .best_occupancy_block = best_occupancy_block,
    };
    for (akin_vendor_role role = AKIN_VENDOR_BLAS; role < AKIN_VENDOR_ROLES; role++) {
        akin_vendor *vendor = toolchain->base.vendors[role];
        vendor->platform = "CUDA";
        vendor->drivers_release = card->driver_version / 1000;
        /* NVIDIA's installer does not always tell the loader about the toolkit. */
        vendor->folder = "/usr/local/cuda/lib64";
    }
    snprintf(toolchain->base.card, sizeof toolchain->base.card, "%s, sm_%d, driver %d", card->name,
             card->capability, card->driver_version);
}

void akin_cuda_toolchain_close(akin_cuda_toolchain *toolchain) {
    for (size_t i = 0; i < AKIN_MODULE_COUNT; i++)
        akin_module_unload(toolchain->card, &toolchain->modules[i]);
}
