#include "daemon/store/resources.h"

akin_status akin_resources_open(akin_resources *resources, akin_backend *backend,
                                const akin_resource_options *options, akin_error *err) {
    *resources = (akin_resources){.chores = {.wake = options->wake, .context = options->context},
                                  .budget.limit = options->attribute_bytes,
                                  .folder = options->folder};
    akin_engine_options engine = {options->scratch, options->wake, options->context};
    AKIN_TRY(akin_engine_start(backend, &engine, &resources->engine, err));
    return akin_disk_start(options->wake, options->context, &resources->disk, err);
}

void akin_resources_close(akin_resources *resources) {
    akin_disk_stop(resources->disk);
    akin_engine_stop(resources->engine);
}

void akin_resources_serve(akin_resources *resources) {
    akin_engine_collect(resources->engine);
    akin_disk_collect(resources->disk);
    akin_chores_run(&resources->chores);
}
