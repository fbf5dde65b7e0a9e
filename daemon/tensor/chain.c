#include "daemon/tensor/chain.h"

#include "protocol/text.h"

#include <stdlib.h>

#define MOST_QUICK_BYTES (128 * AKIN_MIB)

akin_status akin_chain_job_new(akin_library *library, akin_chain_job **out, akin_error *err) {
    akin_chain_job *self = *out = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a chain");
    self->library = library;
    self->registry = akin_library_hold(library);
    self->program.is_for_gpu = akin_has_gpu(&self->registry->environment);
    return AKIN_OK;
}

void akin_chain_job_free(akin_chain_job *chain) {
    if (!chain)
        return;
    for (size_t i = 0; i < AKIN_MAX_CHAIN_STEPS; i++) {
        if (chain->steps[i].use)
            akin_module_use_end(chain->steps[i].use);
        free(chain->steps[i].use);
    }
    akin_program_destroy(&chain->program);
    akin_library_release(chain->library, chain->registry);
    free(chain);
}

akin_var akin_chain_job_add_input(akin_chain_job *chain, akin_type type, akin_shape shape,
                                  akin_buffer_ref values) {
    akin_var var = akin_program_var(&chain->program, type, shape);
    chain->inputs[chain->input_count++] = (akin_chain_input){var, values};
    return var;
}

/* Adds a call to the program's fingerprint. That is enough, because a rule sees nothing but its
 * call, and puts its tensors where the last rule's ended. */
static void note_call(akin_program *program, const akin_call *call) {
    uint64_t head[] = {(uintptr_t)call->def, program->block, program->tensor_bytes, call->count};
    akin_program_note(program, head, sizeof head);
    for (const akin_var *input = call->inputs; input < call->inputs + call->count; input++) {
        uint64_t form[3 + AKIN_MAX_RANK] = {input->type, input->at, input->shape.rank};
        memcpy(form + 3, input->shape.of, input->shape.rank * sizeof *form);
        akin_program_note(program, form, sizeof form);
    }
    size_t params = 0;
    while (call->def->params[params].name)
        params++;
    akin_program_note(program, call->values, params * sizeof *call->values);
}

akin_status akin_chain_job_add_step(akin_chain_job *chain, const akin_registered *kernel,
                                    akin_call *call, akin_error *err) {
    akin_planned_step *step = &chain->steps[chain->step_count];
    if (kernel->module) {
        step->use = calloc(1, sizeof *step->use);
        if (!step->use)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a chain");
        step->use->module = kernel->module;
    }
    call->def = kernel->def;
    call->program = &chain->program;
    call->context = step->use;
    chain->program.block = kernel->tuned_block;
    note_call(&chain->program, call);
    AKIN_TRY(akin_call_plan(call, &step->result, err));
    step->end = chain->program.count;
    chain->step_count++;
    return AKIN_OK;
}

akin_status akin_chain_job_add_example(akin_chain_job *chain, const akin_registered *kernel,
                                       akin_error *err) {
    static const akin_shape beyond_caches = {1, {1 << 24}};
    akin_call call = {kernel->def, &chain->program, .count = akin_kernel_operands(kernel->def)};
    if (kernel->module) {
        const akin_manifest *manifest = &kernel->module->manifest;
        AKIN_TRY(akin_manifest_example(manifest, manifest->first_type, &call, err));
    }
    for (size_t i = 0; i < call.count; i++) {
        if (!kernel->module)
            call.inputs[i] = akin_program_var(&chain->program, AKIN_F32, beyond_caches);
        chain->inputs[chain->input_count++] = (akin_chain_input){.var = call.inputs[i]};
    }
    AKIN_TRY(akin_chain_job_add_step(chain, kernel, &call, err));
    return akin_chain_job_check(chain, err);
}

akin_status akin_chain_job_check(const akin_chain_job *chain, akin_error *err) {
    size_t bytes = akin_program_bytes(&chain->program),
           most = chain->registry->environment.settings.memory;
    if (bytes > most)
        return akin_fail(err, AKIN_LIMIT,
                         "the chain needs %s for its tensors, but kernels.memory is %s; send fewer "
                         "rows at a time",
                         akin_text_bytes(bytes).text, akin_text_bytes(most).text);
    return AKIN_OK;
}

bool akin_chain_job_has_module(const akin_chain_job *chain) {
    for (size_t i = 0; i < chain->step_count; i++)
        if (chain->steps[i].use)
            return true;
    return false;
}

static akin_status borrow_workspace(akin_job *job, akin_memory *memory, akin_plan *plan,
                                    akin_error *err) {
    akin_chain_job *self = AKIN_CONTAINER(job, akin_chain_job, job);
    AKIN_TRY(akin_memory_borrow_whole(memory, plan->role, akin_program_bytes(&self->program), err));
    self->workspace = memory->scratch[plan->role].base;
    self->lease = memory->loans[plan->role];
    return AKIN_OK;
}

static void submit(akin_chain_job *self);

static void ran(akin_job *job) {
    akin_chain_job *self = AKIN_CONTAINER(job, akin_chain_job, job);
    if (self->is_long && job->kind->role == AKIN_ROLE_GRAPH)
        submit(self);
    else
        self->done(self);
}

static void submit(akin_chain_job *self) {
    static const akin_job_kind quick = {AKIN_ROLE_GRAPH, .plan = borrow_workspace,
                                        .run_on_worker = akin_chain_job_run};
    static const akin_job_kind slow = {AKIN_ROLE_LIBRARY, .plan = borrow_workspace,
                                       .run_on_worker = akin_chain_job_run};
    self->job.kind = self->is_long ? &slow : &quick;
    akin_engine_submit(self->library->engine, &self->job, ran);
}

static void begin(akin_chain_job *self) {
    const akin_kernel_settings *settings = &self->registry->environment.settings;
    self->is_long = self->timed_runs || self->program.tensor_bytes > MOST_QUICK_BYTES;
    akin_program_note(&self->program, &settings->without, sizeof settings->without);
    for (const akin_planned_step *step = self->steps; step < self->steps + self->step_count;
         step++) {
        if (!step->use)
            continue;
        akin_program_note(&self->program, &step->use->variant->serial, sizeof(uint64_t));
        self->is_long |= step->use->module->is_slow;
    }
    self->job.error = self->program.error;
    if (self->job.error.status == AKIN_OK)
        submit(self);
    else
        self->done(self);
}

/* Returns the first use of a module that still lacks its variant, or NULL. */
static akin_module_use *find_unbuilt(const akin_chain_job *self) {
    for (const akin_planned_step *step = self->steps; step < self->steps + self->step_count; step++)
        if (step->use && !akin_module_use_find(step->use))
            return step->use;
    return NULL;
}

/* Builds only one variant, so that chains take turns at the compiler. */
static akin_status build_variant(akin_task *task, akin_error *err) {
    akin_chain_job *self = AKIN_CONTAINER(task, akin_chain_job, building);
    akin_module_use *use = find_unbuilt(self);
    akin_build_log log = {""};
    if (!use)
        return AKIN_OK;
    AKIN_TRY(akin_chain_job_may_continue(self, err));
    if (akin_module_use_build(use, &log, err) == AKIN_OK)
        return AKIN_OK;
    return akin_fail(err, err->status, "%s cannot be built for this request: %s%s%.*s",
                     use->module->manifest.def.name, err->message, log.text[0] ? ": " : "",
                     (int)strcspn(log.text, "\n"), log.text);
}

static void continue_building(akin_task *task) {
    akin_chain_job *self = AKIN_CONTAINER(task, akin_chain_job, building);
    const akin_module_use *use = find_unbuilt(self);
    self->job.error = task->error;
    if (use && !self->program.is_for_gpu)
        akin_error_set(&self->job.error, AKIN_UNSUPPORTED,
                       "%s is a module, which needs a GPU, and this daemon runs on the CPU",
                       use->module->manifest.def.name);
    if (self->job.error.status != AKIN_OK)
        self->done(self);
    else if (use)
        akin_library_submit(self->library, task, build_variant, continue_building);
    else
        begin(self);
}

void akin_chain_job_start(akin_chain_job *chain, const akin_requester *requester,
                          void (*done)(akin_chain_job *chain), void *context) {
    chain->context = context;
    chain->job.requester = requester;
    chain->done = done;
    chain->since = akin_now();
    continue_building(&chain->building);
}
