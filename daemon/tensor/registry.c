#include "daemon/tensor/registry.h"

#include "daemon/tensor/disabled.h"
#include "daemon/tensor/expression.h"
#include "daemon/util/log.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_MODULES = 256 };

static void fill_in_environment(akin_tensor_environment *environment) {
    const char *system = getenv("CACHE_DIRECTORY");
    char *cache = environment->settings.cache;
    if (!*cache && system && *system)
        snprintf(cache, PATH_MAX, "%.*s/kernels", (int)strcspn(system, ":"), system);
    else if (!*cache)
        snprintf(cache, PATH_MAX, "%s/kernels", environment->data_folder);
    for (size_t role = 0; role < AKIN_VENDOR_ROLES; role++) {
        akin_vendor *vendor = environment->toolchain->vendors[role];
        int bit = vendor ? akin_text_choice(AKIN_VENDOR_NAMES, vendor->name, false) : -1;
        if (bit < 0 || !(environment->settings.without >> bit & 1))
            environment->vendors[role] = vendor;
    }
}

static akin_registered *look_up(const akin_registry *self, const char *name) {
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->kernels[i].def->name, name) == 0)
            return &self->kernels[i];
    return NULL;
}

/* Logs and keeps the warning that the caller has written at warnings[warning_count]. */
static void warn(akin_registry *self, const char *file) {
    akin_module_warning *warning = &self->warnings[self->warning_count++];
    snprintf(warning->file, sizeof warning->file, "%s", file);
    akin_text_defuse(warning->file);
    akin_event event = {"bad_module", .error = warning->error.status};
    akin_log_event(AKIN_LOG_WARNING, event, "%s: %s", warning->file, warning->error.message);
    char *line = warning->log.text;
    for (char *end; *line; line = end + (*end != 0)) {
        char after = *(end = line + strcspn(line, "\n"));
        *end = 0;
        akin_text_defuse(line);
        if (*line)
            akin_log_event(AKIN_LOG_WARNING, event, "%s: %s", warning->file, line);
        *end = after;
    }
    while (line > warning->log.text && line[-1] == '\n')
        *--line = 0;
}

/* The driver's compiler and the toolchain's run in this process. If one of them crashes it, the
 * note stays on disk, and the next start disables the module. */
static akin_status load_guarded(const akin_registry *self, akin_kernel_module *module,
                                akin_build_log *log, akin_error *err) {
    akin_note_loading(self->environment.data_folder, module->manifest.def.name);
    akin_status status = akin_kernel_module_load(module, log, err);
    akin_note_loading(self->environment.data_folder, NULL);
    return status;
}

/* A module hides the built-in kernel of its name, even if it fails to load. So a kernel that a
 * later akind adds never runs in place of an operator's. */
static void hide_own_kernel(akin_registry *self, const char *name) {
    akin_registered *own = look_up(self, name);
    if (!own)
        return;
    akin_log(AKIN_LOG_INFO, "the module %s takes the place of akind's kernel of that name", name);
    memmove(own, own + 1, (size_t)(self->kernels + --self->count - own) * sizeof *own);
}

static akin_status open_module(akin_registry *self, const char *name, bool loads_disabled,
                               akin_kernel_module **out, akin_build_log *log, akin_error *err) {
    if (name[akin_leading_name(name).length] || strlen(name) > AKIN_LONGEST_NAME)
        return akin_fail(
            err, AKIN_INVALID,
            "a kernel is named after its manifest, with up to %d letters, digits and _",
            AKIN_LONGEST_NAME);
    hide_own_kernel(self, name);
    if (!loads_disabled &&
        akin_check_enabled(self->environment.data_folder, name, err) != AKIN_OK) {
        self->has_disabled = true;
        return AKIN_UNSUPPORTED;
    }
    AKIN_TRY(akin_kernel_module_read(&self->environment, name, out, err));
    return akin_has_gpu(&self->environment) ? load_guarded(self, *out, log, err) : AKIN_OK;
}

static void add_module(akin_registry *self, const char *file, bool loads_disabled) {
    akin_module_warning *warning = &self->warnings[self->warning_count];
    akin_kernel_module *module = NULL;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(strlen(file) - strlen(AKIN_MANIFEST_SUFFIX)), file);
    warning->log.text[0] = 0;
    if (open_module(self, name, loads_disabled, &module, &warning->log, &warning->error) ==
        AKIN_OK) {
        self->kernels[self->count].def = &module->manifest.def;
        self->kernels[self->count++].module = module;
        return;
    }
    akin_kernel_module_free(module);
    warn(self, file);
}

/* Names that start with a dot are skipped, since editors leave such files. */
static int is_manifest(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, AKIN_MANIFEST_SUFFIX) == 0;
}

static akin_cache_key tuning_key(const akin_registry *self, const akin_registered *kernel) {
    return akin_tuning_key(&self->environment, kernel->def->name,
                           kernel->module ? kernel->module->code : (akin_blob){0});
}

static void restore_tuning(const akin_registry *self, akin_registered *kernel) {
    akin_blob kept;
    if (!akin_is_tunable(self, kernel) ||
        !akin_cache_get(&self->environment, tuning_key(self, kernel), &kept))
        return;
    size_t block = strtoul(kept.bytes, NULL, 10);
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++)
        if (block == akin_block_choice(i))
            kernel->tuned_block = block;
    free(kept.bytes);
}

static akin_status fill(akin_registry *self, struct dirent **files, int found, bool loads_disabled,
                        const akin_error *unreadable, akin_error *err) {
    size_t builtins = 0, modules = akin_min(found < 0 ? 0 : (size_t)found, MOST_MODULES);
    while (akin_builtin_kernels[builtins])
        builtins++;
    self->kernels = calloc(builtins + AKIN_KERNEL_COUNT + modules, sizeof *self->kernels);
    self->warnings = calloc(modules + 1, sizeof *self->warnings);
    if (!self->kernels || !self->warnings)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the list of kernels");
    for (size_t i = 0; i < builtins; i++)
        self->kernels[self->count++].def = akin_builtin_kernels[i];
    for (size_t i = 0; i < AKIN_KERNEL_COUNT; i++)
        self->kernels[self->count++].def = &akin_stages[i];
    for (size_t i = 0; i < modules; i++)
        add_module(self, files[i]->d_name, loads_disabled);
    if (unreadable->status != AKIN_OK) {
        self->warnings[self->warning_count] = (akin_module_warning){.error = *unreadable};
        warn(self, self->environment.settings.folder);
    }
    for (size_t i = 0; i < self->count; i++)
        restore_tuning(self, &self->kernels[i]);
    return AKIN_OK;
}

akin_status akin_registry_new(const akin_kernel_settings *settings, const char *data_folder,
                              akin_toolchain *toolchain, bool loads_disabled, akin_registry **out,
                              akin_error *err) {
    akin_registry *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the list of kernels");
    self->environment = (akin_tensor_environment){*settings, data_folder, .toolchain = toolchain};
    fill_in_environment(&self->environment);
    if (!loads_disabled)
        akin_disable_unfinished_load(data_folder);

    struct dirent **files = NULL;
    akin_error unreadable = {0};
    int found = settings->folder[0] ? scandir(settings->folder, &files, is_manifest, alphasort) : 0;
    if (found < 0)
        akin_error_set(&unreadable, AKIN_NOT_FOUND, "cannot read kernels.folder: %m");
    if (found > MOST_MODULES)
        akin_error_set(&unreadable, AKIN_LIMIT,
                       "it has %d manifests, but only the first %d are read", found, MOST_MODULES);
    akin_status status = fill(self, files, found, loads_disabled, &unreadable, err);
    while (found > 0)
        free(files[--found]);
    free(files);
    if (status == AKIN_OK)
        *out = self;
    else
        akin_registry_free(self);
    return status;
}

void akin_registry_unload(akin_registry *registry) {
    while (registry->count)
        akin_kernel_module_free(registry->kernels[--registry->count].module);
}

void akin_registry_free(akin_registry *registry) {
    if (!registry)
        return;
    akin_registry_unload(registry);
    free(registry->kernels);
    free(registry->warnings);
    free(registry);
}

void akin_registry_survey(akin_registry *registry) {
    akin_toolchain *toolchain = registry->environment.toolchain;
    if (registry->is_surveyed)
        return;
    for (size_t role = 0; role < AKIN_VENDOR_ROLES; role++)
        if (registry->environment.vendors[role])
            akin_vendor_load(registry->environment.vendors[role]);
    for (akin_registered *kernel = registry->kernels; kernel < registry->kernels + registry->count;
         kernel++)
        if (!kernel->module && akin_is_tunable(registry, kernel))
            kernel->usual_block =
                toolchain->best_occupancy_block(toolchain, kernel->def->tunable_entry);
    registry->is_surveyed = true;
}

akin_status akin_registry_find(akin_registry *registry, const char *name, akin_registered **out,
                               akin_error *err) {
    const akin_registered *kernel = *out = look_up(registry, name);
    if (kernel && !kernel->def->plan)
        return akin_fail(err, AKIN_INVALID,
                         "%s is a stage of the engine, which only other requests run", name);
    if (kernel)
        return AKIN_OK;
    for (size_t i = 0; i < registry->warning_count; i++) {
        const akin_module_warning *warning = &registry->warnings[i];
        if (strncmp(warning->file, name, strlen(name)) == 0 &&
            strcmp(warning->file + strlen(name), AKIN_MANIFEST_SUFFIX) == 0)
            return akin_fail(err, AKIN_UNSUPPORTED, "the module %s is not loaded: %s", name,
                             warning->error.message);
    }
    return akin_fail(err, AKIN_NOT_FOUND, "no kernel is named \"%s\"; `akin kernels` lists them",
                     name);
}

bool akin_is_tunable(const akin_registry *registry, const akin_registered *kernel) {
    return akin_has_gpu(&registry->environment) &&
           (kernel->module ? !kernel->module->manifest.block : kernel->def->tunable_entry != NULL);
}

akin_status akin_registry_keep_tuning(const akin_registry *registry, akin_registered *kernel,
                                      size_t block, akin_error *err) {
    char text[24];
    int length = snprintf(text, sizeof text, "%zu\n", block);
    AKIN_TRY(akin_cache_put(&registry->environment, tuning_key(registry, kernel), text,
                            (size_t)length, err));
    kernel->tuned_block = block;
    return AKIN_OK;
}
