/* kernels: the registry, as a list. */
#include "daemon/request/halt.h"
#include "daemon/tensor/library.h"

#include <stdio.h>

#define OWN_CODE "akin's own"

typedef struct {
    akin_registry *registry;
    const akin_backend *backend;
    akin_task survey;
} listing;

static void put_inputs(akin_writer *reply, const akin_kernel_def *def) {
    akin_open_array(reply, "inputs");
    for (const akin_input_def *input = def->inputs; input->name; input++) {
        akin_open_map(reply, NULL);
        akin_put_text(reply, "name", input->name);
        akin_put_text(reply, "shape", input->shape);
        akin_put_bool(reply, "optional", input->optional);
        akin_close_container(reply);
    }
    akin_close_container(reply);
    akin_put_text(reply, "output", def->output);
}

static void put_params(akin_writer *reply, const akin_kernel_def *def) {
    akin_open_array(reply, "params");
    for (const akin_param_def *param = def->params; param->name; param++) {
        akin_open_map(reply, NULL);
        akin_put_text(reply, "name", param->name);
        akin_put_text(reply, "kind", akin_param_kind_name(param->kind));
        akin_put_bool(reply, "required", param->required);
        if (param->preset)
            akin_put_text(reply, "default", param->preset);
        if (param->choices)
            akin_put_text(reply, "choices", param->choices);
        akin_close_container(reply);
    }
    akin_close_container(reply);
    akin_open_array(reply, "types");
    for (akin_type type = AKIN_F32; type <= AKIN_C128; type++)
        if (def->types & AKIN_TYPE_BIT(type))
            akin_put_text(reply, NULL, akin_type_name(type));
    akin_close_container(reply);
}

static akin_launch_size launch_of(const listing *self, const akin_registered *kernel) {
    const akin_kernel_def *def = kernel->def;
    const akin_kernel_module *module = kernel->module;
    size_t tuned = kernel->tuned_block;
    if (!akin_has_gpu(&self->registry->environment))
        return (akin_launch_size){0};
    if (!def->plan) {
        const akin_stage_facts *stage = &self->backend->stages[def - akin_stages];
        return (akin_launch_size){0, stage->block, stage->shared_bytes};
    }
    if (!module)
        return (akin_launch_size){0, tuned ? tuned : def->block + kernel->usual_block,
                                  def->shared_bytes};
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++)
        if (module->example[i].block == tuned)
            return module->example[i];
    return module->example[module->usual_choice];
}

static const char *best_of(const akin_kernel_def *def, akin_implementations choices) {
    return !def->vendor ? OWN_CODE : choices.with ? choices.with : choices.without;
}

#define BACKEND_NAME(name, NAME) #name,
#define BACKEND_CHOICES(name, NAME) def->name,
static const char *const backend_names[] = {AKIN_BACKENDS(BACKEND_NAME)};

static akin_implementations choices_on(const char *backend, const akin_kernel_def *def) {
    const akin_implementations all[] = {AKIN_BACKENDS(BACKEND_CHOICES)};
    size_t i = 0;
    while (i + 1 < AKIN_COUNT(all) && strcmp(backend_names[i], backend) != 0)
        i++;
    return all[i];
}

/* Returns whether it can run. */
static bool describe_implementation(const listing *self, const akin_registered *kernel, char *out,
                                    size_t size) {
    const akin_tensor_environment *environment = &self->registry->environment;
    const akin_kernel_def *def = kernel->def;
    bool has_gpu = akin_has_gpu(environment);
    akin_implementations choices = choices_on(self->backend->name, def);
    const akin_vendor *vendor = environment->vendors[def->vendor];
    if (kernel->module) {
        snprintf(out, size, "%s", has_gpu ? kernel->module->implementation : "it needs a GPU");
        return has_gpu;
    }
    if (!def->plan) {
        snprintf(out, size, "%s", self->backend->stages[def - akin_stages].code);
        return true;
    }
    if (!choices.with || (vendor && vendor->is_loaded)) {
        snprintf(out, size, "%s", best_of(def, choices));
        return true;
    }
    snprintf(out, size, "%s%s%s is missing", choices.without ? choices.without : "",
             choices.without ? ", since " : "", environment->toolchain->vendors[def->vendor]->name);
    return choices.without != NULL;
}

static void put_kernel(const listing *self, const akin_registered *kernel, akin_writer *reply) {
    const akin_kernel_def *def = kernel->def;
    akin_launch_size launch = launch_of(self, kernel);
    char text[200];
    akin_open_map(reply, NULL);
    akin_put_text(reply, "name", def->name);
    akin_put_text(reply, "summary", def->summary);
    akin_put_text(reply, "origin", kernel->module ? "module" : def->plan ? "builtin" : "engine");
    put_inputs(reply, def);
    put_params(reply, def);
    akin_put_text(reply, "limit", def->is_compute_bound ? "compute" : "memory");
    akin_put_bool(reply, "tensor_cores", def->uses_tensor_cores);
    akin_put_uint(reply, "block", launch.block);
    akin_put_uint(reply, "shared_bytes", launch.shared_bytes);
    akin_put_bool(reply, "tunable", akin_is_tunable(self->registry, kernel));
    akin_put_bool(reply, "tuned", kernel->tuned_block != 0);
    akin_open_map(reply, "backends");
    /* The last back end is the CPU, which runs no modules. */
    for (size_t i = 0; i < AKIN_COUNT(backend_names) - (kernel->module != NULL); i++)
        akin_put_text(reply, backend_names[i],
                      kernel->module ? kernel->module->manifest.code
                                     : best_of(def, choices_on(backend_names[i], def)));
    akin_close_container(reply);
    akin_put_bool(reply, "available", describe_implementation(self, kernel, text, sizeof text));
    akin_put_text(reply, "implementation", text);
    akin_close_container(reply);
}

static void put_libraries(const akin_tensor_environment *environment, akin_writer *reply) {
    akin_open_array(reply, "libraries");
    for (size_t role = 0; role < AKIN_VENDOR_ROLES; role++) {
        const akin_vendor *vendor = environment->toolchain->vendors[role];
        if (!vendor)
            continue;
        akin_open_map(reply, NULL);
        akin_put_text(reply, "name", vendor->name);
        akin_put_bool(reply, "available", environment->vendors[role] && vendor->is_loaded);
        akin_put_text(reply, "detail",
                      environment->vendors[role] ? vendor->detail : "kernels.without names it");
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

static void put_warnings(const akin_registry *registry, akin_writer *reply) {
    akin_open_array(reply, "warnings");
    for (size_t i = 0; i < registry->warning_count; i++) {
        const akin_module_warning *warning = &registry->warnings[i];
        char message[sizeof warning->error.message + sizeof warning->log.text];
        snprintf(message, sizeof message, "%s%s%s", warning->error.message,
                 warning->log.text[0] ? "\n" : "", warning->log.text);
        akin_open_map(reply, NULL);
        akin_put_text(reply, "file", warning->file);
        akin_put_text(reply, "message", message);
        akin_close_container(reply);
    }
    akin_close_container(reply);
}

static void answer(akin_task *task) {
    listing *self = AKIN_CONTAINER(task, listing, survey);
    akin_request *request = akin_request_of(self);
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_open_array(&reply, "kernels");
    for (size_t i = 0; i < self->registry->count; i++)
        put_kernel(self, &self->registry->kernels[i], &reply);
    akin_close_container(&reply);
    put_libraries(&self->registry->environment, &reply);
    put_warnings(self->registry, &reply);
    akin_library_release(request->service->library, self->registry);
    akin_reply_end(request, &reply);
}

static akin_status survey(akin_task *task, akin_error *err) {
    (void)err;
    akin_registry_survey(AKIN_CONTAINER(task, listing, survey)->registry);
    return AKIN_OK;
}

static akin_status list_kernels(akin_request *request, akin_error *err) {
    (void)err;
    akin_library *library = request->service->library;
    listing *self = request->state;
    *self = (listing){akin_library_hold(library), .backend = library->backend};
    if (self->registry->is_surveyed)
        answer(&self->survey);
    else
        akin_library_submit(library, &self->survey, survey, answer);
    return AKIN_OK;
}

const akin_handler akin_kernels_handler = {
    .state_bytes = sizeof(listing), .run = list_kernels, .halt = akin_halt_read};
