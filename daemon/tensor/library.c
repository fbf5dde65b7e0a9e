#include "daemon/tensor/library.h"

#include "daemon/tensor/disabled.h"
#include "daemon/util/log.h"

akin_status akin_library_open(akin_library *library, const akin_kernel_settings *settings,
                              akin_error *err) {
    AKIN_TRY(akin_registry_new(settings, library->data_folder, library->backend->toolchain, false,
                               &library->registry, err));
    akin_library_hold(library);
    return AKIN_OK;
}

void akin_library_close(akin_library *library) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (library->execs[role])
            library->execs[role]->ops->close(library->execs[role]);
    akin_registry_free(library->registry);
}

akin_registry *akin_library_hold(akin_library *library) {
    library->registry->references++;
    return library->registry;
}

static akin_status unload(akin_task *task, akin_error *err) {
    (void)err;
    akin_registry_unload(AKIN_CONTAINER(task, akin_registry, disposal));
    return AKIN_OK;
}

static void dispose(akin_task *task) {
    akin_registry_free(AKIN_CONTAINER(task, akin_registry, disposal));
}

void akin_library_release(akin_library *library, akin_registry *registry) {
    if (--registry->references)
        return;
    akin_registry **link = &library->registry;
    while (*link != registry)
        link = &(*link)->older;
    *link = registry->older;
    akin_library_submit(library, &registry->disposal, unload, dispose);
}

void akin_library_adopt(akin_library *library, akin_registry *registry) {
    /* Modules are enabled again only here, on the loop's thread, so that a fault during the reload
     * keeps its mark. */
    if (library->registry->has_disabled && !library->has_disabled_modules)
        akin_enable_all_modules(library->data_folder);
    registry->older = library->registry;
    library->registry = registry;
    akin_library_hold(library);
    akin_library_release(library, registry->older);
}

/* The driver does not say which kernel faulted, so every running module is disabled. */
void akin_library_disable_running_modules(akin_library *library) {
    if (library->has_disabled_modules)
        return;
    library->has_disabled_modules = true;
    /* A module that is being loaded may only be stuck behind the one that hangs. */
    akin_note_loading(library->data_folder, NULL);
    for (const akin_registry *registry = library->registry; registry; registry = registry->older) {
        for (size_t i = 0; i < registry->count; i++) {
            const akin_registered *kernel = &registry->kernels[i];
            if (!kernel->module || !kernel->module->running)
                continue;
            akin_disable_module(library->data_folder, kernel->def->name,
                                "the GPU faulted or hung while it ran");
            akin_log_event(AKIN_LOG_ERROR, (akin_event){"module_disabled", .error = AKIN_DEVICE},
                           "the module %s was running, and is disabled until a reload",
                           kernel->def->name);
        }
    }
}
