#include "daemon/library/chain.h"

#include "daemon/library/runner.h"
#include "protocol/text.h"

#include <stdlib.h>

akin_status akin_chain_job_new(akin_library *library, akin_chain_job **out, akin_error *err) {
    akin_chain_job *self = *out = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a chain");
    self->library = library;
    self->registry = akin_library_hold(library);
    self->program.is_for_gpu = akin_has_gpu(&self->registry->around);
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
                                  const void *data, bool pinned) {
    akin_var var = akin_program_var(&chain->program, type, shape);
    chain->inputs[chain->input_count++] = (akin_chain_input){var, data, pinned};
    return var;
}

/* A rule sees nothing but its call, and puts its tensors where the last ended. */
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
           most = chain->registry->around.settings.memory;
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

static void ran(akin_job *job) {
    akin_chain_job *self = AKIN_CONTAINER(job, akin_chain_job, job);
    self->done(self);
}

static void submit(akin_errand *errand) {
    static const akin_job_kind lone = {AKIN_ROLE_LIBRARY, .plan = borrow_workspace,
                                       .run_aside = akin_run_chain_aside};
    static const akin_job_kind several = {AKIN_ROLE_GRAPH, .plan = borrow_workspace,
                                          .run_aside = akin_run_chain_aside};
    akin_chain_job *self = AKIN_CONTAINER(errand, akin_chain_job, building);
    for (size_t i = 0; i < self->step_count && self->job.error.status == AKIN_OK; i++) {
        if (self->steps[i].use)
            akin_program_note(&self->program, &self->steps[i].use->variant->serial,
                              sizeof(uint64_t));
        self->job.error = self->program.error;
    }
    if (self->job.error.status != AKIN_OK) {
        self->done(self);
        return;
    }
    self->job.kind = self->step_count > 1 ? &several : &lone;
    self->job.bulky = self->timed_runs || self->program.tensor_bytes > 64 * AKIN_MIB;
    akin_engine_submit(self->library->engine, &self->job, ran);
}

static void build_variants(akin_errand *errand) {
    akin_chain_job *self = AKIN_CONTAINER(errand, akin_chain_job, building);
    akin_error *err = &self->job.error;
    for (size_t i = 0; i < self->step_count && err->status == AKIN_OK; i++) {
        akin_module_use *use = self->steps[i].use;
        akin_build_log log = {""};
        if (akin_job_is_withdrawn(&self->job))
            akin_error_set(err, AKIN_CANCELLED, "the request has been withdrawn");
        else if (use && akin_module_use_build(use, &log, err) != AKIN_OK)
            akin_error_set(err, err->status, "%s cannot be built for this request: %s%s%.*s",
                           use->module->manifest.def.name, err->message, log.text[0] ? ": " : "",
                           (int)strcspn(log.text, "\n"), log.text);
    }
}

void akin_chain_job_start(akin_chain_job *chain, const akin_patron *patron,
                          void (*done)(akin_chain_job *chain)) {
    bool is_ready = true;
    chain->job.patron = patron;
    chain->done = done;
    chain->building = (akin_errand){build_variants, .done = submit};
    for (size_t i = 0; i < chain->step_count; i++)
        is_ready &= !chain->steps[i].use || akin_module_use_find(chain->steps[i].use);
    if (is_ready)
        submit(&chain->building);
    else
        akin_library_send(chain->library, &chain->building);
}
