/* Every kernel that the daemon has, as of one start or reload: the library's, the operator's and
 * the engine's. A request keeps the registry that it began with. */
#pragma once

#include "daemon/tensor/cache.h"
#include "daemon/tensor/module.h"
#include "daemon/util/workers.h"

typedef struct {
    const akin_kernel_def *def;
    akin_kernel_module *module; /* NULL for a built-in kernel. */
    /* The default block size of a tunable built-in kernel, once the registry has been surveyed. */
    size_t usual_block;
    atomic_size_t tuned_block; /* 0 unless it has been tuned. */
} akin_registered;

typedef struct {
    char file[NAME_MAX + 1];
    akin_error error;
    akin_build_log log;
} akin_module_warning;

typedef struct akin_registry {
    akin_tensor_environment environment;
    akin_registered *kernels;
    size_t count;
    akin_module_warning *warnings;
    size_t warning_count;
    bool has_disabled; /* A module was left out because it is disabled. */
    atomic_bool is_surveyed;

    /* library.c owns the remaining members. */
    size_t references;
    struct akin_registry *older;
    akin_task disposal;
} akin_registry;

/* Slow. A bad module or folder is a warning. Only `loads_disabled` loads a disabled module. */
akin_status akin_registry_new(const akin_kernel_settings *settings, const char *data_folder,
                              akin_toolchain *toolchain, bool loads_disabled, akin_registry **out,
                              akin_error *err);
/* Slow. Frees its modules. */
void akin_registry_unload(akin_registry *registry);
/* Slow, unless it has been unloaded. Accepts NULL. */
void akin_registry_free(akin_registry *registry);
/* Slow. Loads the vendors' libraries, and finds out what else a listing needs. */
void akin_registry_survey(akin_registry *registry);

/* Finds a kernel that a chain can run, or says why there is none of that name. */
akin_status akin_registry_find(akin_registry *registry, const char *name, akin_registered **out,
                               akin_error *err);

bool akin_is_tunable(const akin_registry *registry, const akin_registered *kernel);
/* Slow. */
akin_status akin_registry_keep_tuning(const akin_registry *registry, akin_registered *kernel,
                                      size_t block, akin_error *err);
