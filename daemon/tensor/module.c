#include "daemon/tensor/module.h"

#include "daemon/tensor/cache.h"
#include "daemon/tensor/files.h"
#include "daemon/util/log.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_VARIANTS = 64 };

/* ---- Running ---- */

typedef struct {
    const akin_module_use *use;
    akin_module_launch launch;
    size_t out, out_bytes;
} instruction;

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    const instruction *self = untyped;
    const akin_variant *variant = self->use->variant;
    akin_module_launch launch = self->launch;
    size_t choice = variant->choice;
    void *arguments[AKIN_MOST_ARGUMENTS];
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++)
        choice = launch.sizes[i].block == exec->block ? i : choice;
    for (size_t i = 0; i < launch.count; i++) {
        launch.values[i] += launch.tensors >> i & 1 ? (uintptr_t)exec->base : 0;
        arguments[i] = &launch.values[i];
    }
    AKIN_TRY(akin_exec_pace_module(exec, self->out_bytes, err));
    /* The output is cleared, so that a value that the module leaves unwritten cannot show another
     * client's data. */
    AKIN_TRY(exec->ops->clear(exec, self->out, self->out_bytes, err));
    /* The block was chosen for the example. Another type or shape may need a smaller one. */
    for (; launch.sizes[choice].blocks; choice--) {
        akin_status status = exec->ops->launch_function(exec, variant->function,
                                                        launch.sizes[choice], arguments, err);
        if (status == AKIN_OK)
            break;
        if (status != AKIN_LIMIT || choice == 0 || self->use->is_exact)
            return akin_fail(err, status, "%s: %s", self->use->module->manifest.def.name,
                             err->message);
    }
    return AKIN_OK;
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_module_use *use = call->context;
    instruction self = {.use = use};
    AKIN_TRY(akin_manifest_apply(&use->module->manifest, call, out, &use->key, &self.launch, err));
    memcpy(use->sizes, self.launch.sizes, sizeof use->sizes);
    self.out = out->at;
    self.out_bytes = akin_var_bytes(out);
    AKIN_EMIT(call->program, out, run, self);
    return AKIN_OK;
}

/* ---- Variants ---- */

bool akin_module_use_find(akin_module_use *use) {
    akin_kernel_module *module = use->module;
    pthread_mutex_lock(&module->lock);
    for (akin_variant **link = &module->variants, *found; !use->variant && (found = *link);
         link = &found->next) {
        if (found->key.type != use->key.type || strcmp(found->key.defines, use->key.defines) != 0)
            continue;
        *link = found->next;
        found->next = module->variants;
        module->variants = use->variant = found;
        found->users++;
    }
    pthread_mutex_unlock(&module->lock);
    return use->variant != NULL;
}

void akin_module_use_end(akin_module_use *use) {
    if (!use->variant)
        return;
    pthread_mutex_lock(&use->module->lock);
    use->variant->users--;
    pthread_mutex_unlock(&use->module->lock);
    use->variant = NULL;
}

static void unload(const akin_kernel_module *module, akin_variant *variants) {
    akin_toolchain *toolchain = module->environment->toolchain;
    for (akin_variant *next; variants; variants = next) {
        next = variants->next;
        toolchain->unload(toolchain, variants->function);
        free(variants);
    }
}

static void add_variant(akin_kernel_module *module, akin_variant *variant) {
    akin_variant *unused = NULL;
    size_t count = 0;
    pthread_mutex_lock(&module->lock);
    variant->next = module->variants;
    module->variants = variant;
    for (akin_variant **link = &module->variants, *next; (next = *link);) {
        if (++count <= MOST_VARIANTS || next->users) {
            link = &next->next;
            continue;
        }
        *link = next->next;
        next->next = unused;
        unused = next;
    }
    pthread_mutex_unlock(&module->lock);
    unload(module, unused);
}

static akin_status compile(const akin_kernel_module *module, const char *defines, akin_blob *out,
                           akin_build_log *log, akin_error *err) {
    const akin_tensor_environment *environment = module->environment;
    akin_vendor *compiler = environment->vendors[AKIN_VENDOR_COMPILER];
    if (!compiler || !akin_vendor_load(compiler))
        return akin_fail(err, AKIN_UNSUPPORTED, "%s source needs %s: %s",
                         environment->toolchain->language, environment->toolchain->compiler_name,
                         compiler ? compiler->detail : "kernels.without names it");
    akin_cache_key key = akin_code_key(environment, module->code, defines);
    if (akin_cache_get(environment, key, out))
        return AKIN_OK;
    AKIN_TRY(environment->toolchain->compile(environment->toolchain, module->manifest.code,
                                             module->code, defines, out, log, err));
    akin_error unkept;
    if (akin_cache_put(environment, key, out->bytes, out->size, &unkept) != AKIN_OK)
        akin_log(AKIN_LOG_WARNING, "%s", unkept.message);
    return AKIN_OK;
}

static akin_status load_variant(const akin_kernel_module *module, akin_variant *variant,
                                akin_build_log *log, akin_error *err) {
    akin_toolchain *toolchain = module->environment->toolchain;
    akin_signature signature = akin_manifest_signature(&module->manifest, variant->key.type);
    akin_blob compiled = {0};
    if (module->manifest.is_source)
        AKIN_TRY(compile(module, variant->key.defines, &compiled, log, err));
    akin_status status = toolchain->load(toolchain, compiled.bytes ? compiled : module->code,
                                         &signature, &variant->function, log, err);
    free(compiled.bytes);
    return status;
}

akin_status akin_module_use_build(akin_module_use *use, akin_build_log *log, akin_error *err) {
    static _Atomic uint64_t last_serial;
    akin_toolchain *toolchain = use->module->environment->toolchain;
    if (akin_module_use_find(use))
        return AKIN_OK;
    akin_variant *variant = malloc(sizeof *variant);
    if (!variant)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to load a module");
    *variant = (akin_variant){use->key, .serial = ++last_serial, .users = 1};
    if (load_variant(use->module, variant, log, err) != AKIN_OK) {
        free(variant);
        return akin_fail(err, err->status, "%s: %s", use->module->manifest.code, err->message);
    }
    variant->choice = toolchain->best_occupancy_choice(toolchain, variant->function, use->sizes);
    add_variant(use->module, use->variant = variant);
    return AKIN_OK;
}

/* ---- Reading and loading ---- */

/* This tries every expression of the manifest. */
static akin_status plan_example(akin_kernel_module *module, akin_type type, akin_module_use *use,
                                akin_error *err) {
    akin_program program = {.is_for_gpu = true};
    akin_call call = {&module->manifest.def, &program, .context = use};
    *use = (akin_module_use){.module = module};
    akin_status status = akin_manifest_example(&module->manifest, type, &call, err);
    if (status == AKIN_OK)
        status = akin_call_plan(&call, &(akin_var){0}, err);
    akin_program_destroy(&program);
    return status == AKIN_OK ? AKIN_OK
                             : akin_fail(err, status, "with its example: %s", err->message);
}

static bool has_type(const akin_kernel_module *module, akin_type type) {
    return module->manifest.def.types & AKIN_TYPE_BIT(type);
}

/* Makes the checks that need no card, so that a host without one finds these errors too. */
static akin_status check(akin_kernel_module *module, akin_error *err) {
    const akin_manifest *manifest = &module->manifest;
    if (manifest->is_source && strlen(module->code.bytes) != module->code.size)
        return akin_fail(err, AKIN_INVALID, "%s holds NUL bytes; save it as UTF-8", manifest->code);
    for (akin_type type = AKIN_F32; type <= AKIN_C128; type++) {
        if (!has_type(module, type))
            continue;
        akin_module_use use;
        akin_signature signature = akin_manifest_signature(manifest, type);
        AKIN_TRY(plan_example(module, type, &use, err));
        if (!manifest->is_source && !akin_has_gpu(module->environment) &&
            akin_backends_check_module(module->code, &signature, err) != AKIN_OK)
            return akin_fail(err, err->status, "%s: %s", manifest->code, err->message);
    }
    return AKIN_OK;
}

akin_status akin_kernel_module_read(const akin_tensor_environment *environment, const char *name,
                                    akin_kernel_module **out, akin_error *err) {
    akin_kernel_module *module = *out = calloc(1, sizeof *module);
    if (!module)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read a module");
    akin_manifest *manifest = &module->manifest;
    module->environment = environment;
    module->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s" AKIN_MANIFEST_SUFFIX, environment->settings.folder, name);
    AKIN_TRY(akin_measure_file(path, &(size_t){0}, err));
    AKIN_TRY(akin_manifest_read(path, name, manifest, err));
    manifest->def.plan = plan;
    bool is_absolute = manifest->code[0] == '/';
    snprintf(path, sizeof path, "%s%s%s", is_absolute ? "" : environment->settings.folder,
             is_absolute ? "" : "/", manifest->code);
    AKIN_TRY(akin_read_whole(path, &module->code, err));
    return check(module, err);
}

akin_status akin_kernel_module_load(akin_kernel_module *module, akin_build_log *log,
                                    akin_error *err) {
    for (akin_type type = AKIN_F32; type <= AKIN_C128; type++) {
        if (!has_type(module, type))
            continue;
        akin_module_use use;
        AKIN_TRY(plan_example(module, type, &use, err));
        AKIN_TRY(akin_module_use_build(&use, log, err));
        if (type == module->manifest.first_type) {
            const akin_toolchain *toolchain = module->environment->toolchain;
            bool is_source = module->manifest.is_source;
            memcpy(module->example, use.sizes, sizeof use.sizes);
            module->usual_choice = use.variant->choice;
            snprintf(module->implementation, sizeof module->implementation, "%s%s%s",
                     is_source ? toolchain->compiler_name : "", is_source ? ", for " : "",
                     toolchain->target_of(use.variant->function));
        }
        akin_module_use_end(&use);
    }
    return AKIN_OK;
}

void akin_kernel_module_free(akin_kernel_module *module) {
    if (!module)
        return;
    unload(module, module->variants);
    free(module->code.bytes);
    free(module);
}
