#include "daemon/tensor/chain.h"
#include "protocol/requests.h"

#include <stdlib.h>

enum { QUICK_SLICES = 4 };
#define QUICK_SECONDS 0.05
#define TIMED_SECONDS_AT_ONCE 0.01

akin_status akin_chain_job_may_continue(void *chain, akin_error *err) {
    const akin_chain_job *self = chain;
    if (akin_job_is_withdrawn(&self->job) || self->library->stopping)
        return akin_fail(err, AKIN_CANCELLED, "the request has been withdrawn");
    if (akin_now() - self->since > (double)self->registry->environment.settings.seconds)
        return akin_fail(err, AKIN_LIMIT,
                         "the chain has taken over %zu s; send less at a time, or raise "
                         "kernels.seconds",
                         self->registry->environment.settings.seconds);
    return AKIN_OK;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Once the first run has shown that they are short, the others follow without a wait, so that
 * starting them is not timed. A step reads only what others have written, so it may repeat. */
static akin_status time_step(akin_chain_job *chain, akin_exec *exec, size_t step, double *out,
                             akin_error *err) {
    double seconds[AKIN_MAX_PROFILE_RUNS];
    size_t first = step ? chain->steps[step - 1].end : 0, runs = chain->timed_runs;
    for (size_t done = 0, count; done < runs; done += count) {
        double at_once = done ? TIMED_SECONDS_AT_ONCE / seconds[done - 1] : 0;
        count = akin_min(runs - done, (size_t)fmin(fmax(at_once, 1), AKIN_EXEC_MARKS - 1));
        exec->is_timing = true;
        AKIN_TRY(exec->ops->mark(exec, 0, err));
        for (size_t i = 1; i <= count; i++) {
            exec->unpaced = exec->modules = 0;
            AKIN_TRY(akin_program_run(&chain->program, first, chain->steps[step].end, exec, err));
            AKIN_TRY(exec->ops->mark(exec, i, err));
        }
        AKIN_TRY(exec->ops->finish(exec, err));
        AKIN_TRY(akin_chain_job_may_continue(chain, err));
        for (size_t i = 1; i <= count; i++)
            seconds[done + i - 1] = exec->ops->seconds_before(exec, i);
    }
    qsort(seconds, runs, sizeof *seconds, ascending);
    *out = seconds[runs / 2];
    return AKIN_OK;
}

static akin_status try_blocks(akin_chain_job *chain, akin_exec *exec, akin_error *err) {
    bool has_run = false;
    if (chain->steps[0].use)
        chain->steps[0].use->is_exact = true;
    for (size_t choice = 0; choice < AKIN_BLOCK_CHOICES; choice++) {
        for (size_t i = 0; i < chain->program.count; i++)
            chain->program.instructions[i].block = akin_block_choice(choice);
        akin_status status = time_step(chain, exec, 0, &chain->trials[choice], err);
        has_run |= status == AKIN_OK;
        if (status != AKIN_OK && status != AKIN_LIMIT)
            return status;
        AKIN_TRY(akin_chain_job_may_continue(chain, err));
    }
    return has_run ? AKIN_OK : AKIN_LIMIT;
}

static akin_status start_program(akin_exec *exec, const void *context, akin_error *err) {
    const akin_program *program = context;
    return akin_program_run(program, 0, program->count, exec, err);
}

static akin_buffer_ref place_of(const akin_exec *exec, const akin_var *var) {
    return akin_buffer_at(akin_on_device(exec->base), var->at);
}

static akin_status upload(const akin_chain_job *chain, akin_exec *exec, akin_role_work *work,
                          akin_error *err) {
    for (size_t i = 0; i < chain->input_count; i++) {
        const akin_chain_input *in = &chain->inputs[i];
        size_t bytes = akin_var_bytes(&in->var);
        akin_copy copy = {place_of(exec, &in->var), in->values, bytes};
        if (bytes)
            AKIN_TRY(in->values.handle ? exec->ops->copy(exec, &copy, err)
                                       : exec->ops->clear(exec, in->var.at, bytes, err));
        work->copied_bytes += bytes;
    }
    return AKIN_OK;
}

static akin_status compute(akin_chain_job *chain, akin_exec *exec, akin_error *err) {
    const akin_program *program = &chain->program;
    if (chain->tunes)
        return try_blocks(chain, exec, err);
    akin_repeatable whole = {program->fingerprint, program->fingerprint_bytes, start_program,
                             program};
    exec->allowance = chain->is_long ? SIZE_MAX : QUICK_SLICES * exec->slice;
    akin_status status = exec->ops->repeat(exec, &whole, err);
    chain->is_long |= exec->allowance == 0;
    exec->allowance = SIZE_MAX;
    for (size_t i = 0; status == AKIN_OK && chain->timed_runs && i < chain->step_count; i++)
        status = time_step(chain, exec, i, &chain->steps[i].seconds, err);
    return status;
}

static akin_status download(const akin_chain_job *chain, akin_exec *exec, akin_role_work *work,
                            akin_error *err) {
    const akin_var *result = akin_chain_job_result(chain);
    if (!chain->output.handle || !akin_var_values(result))
        return AKIN_OK;
    akin_copy copy = {chain->output, place_of(exec, result), akin_var_bytes(result)};
    work->copied_bytes += copy.bytes;
    return exec->ops->copy(exec, &copy, err);
}

static void note_modules(const akin_chain_job *chain, bool are_running) {
    for (size_t i = 0; i < chain->step_count; i++) {
        if (!chain->steps[i].use)
            continue;
        akin_kernel_module *module = chain->steps[i].use->module;
        module->running += are_running ? 1 : SIZE_MAX;
        if (!are_running && !chain->timed_runs)
            module->is_slow = akin_now() - chain->since > QUICK_SECONDS;
    }
}

/* This waits for the device even after a failure, since the work that has been started uses the
 * request's memory. After a GPU fault the modules stay counted as running, for
 * akin_library_disable_running_modules. */
static akin_status run(akin_chain_job *chain, akin_exec *exec, akin_role_work *work,
                       akin_error *err) {
    akin_status status = upload(chain, exec, work, err);
    bool computes = status == AKIN_OK;
    if (computes) {
        note_modules(chain, true);
        status = compute(chain, exec, err);
    }
    if (status == AKIN_OK)
        status = download(chain, exec, work, err);
    AKIN_TRY(exec->ops->finish(exec, err));
    if (computes)
        note_modules(chain, false);
    return status;
}

static void set_up(akin_exec *exec, akin_chain_job *chain, akin_role_work *work) {
    const akin_tensor_environment *environment = &chain->registry->environment;
    chain->since = akin_now();
    exec->base = chain->workspace;
    exec->work = exec->base + chain->program.tensor_bytes;
    exec->work_bytes = chain->program.work_bytes;
    exec->lease = chain->lease;
    memcpy(exec->vendors, environment->vendors, sizeof exec->vendors);
    exec->may_continue = akin_chain_job_may_continue;
    exec->context = chain;
    exec->waits = &work->waits;
    exec->allowance = SIZE_MAX;
    exec->unpaced = exec->kernels = exec->modules = 0;
    exec->is_timing = false;
}

akin_status akin_chain_job_run(akin_job *job, akin_role_work *work, akin_error *err) {
    akin_chain_job *chain = AKIN_CONTAINER(job, akin_chain_job, job);
    akin_backend *backend = chain->library->backend;
    akin_exec **exec = &chain->library->execs[job->kind->role];
    if (backend->lost)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and akind is about to exit");
    if (!*exec)
        AKIN_TRY(backend->toolchain->open_exec(backend->toolchain, job->kind->role, exec, err));
    set_up(*exec, chain, work);
    AKIN_TRY(akin_chain_job_may_continue(chain, err));
    akin_status status = run(chain, *exec, work, err);
    (*exec)->ops->tidy(*exec, akin_program_bytes(&chain->program));
    work->kernels += (*exec)->kernels;
    return status;
}
