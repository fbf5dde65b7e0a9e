#include "daemon/library/runner.h"

#include "daemon/library/chain.h"

#include <stdlib.h>

static akin_status may_go_on(void *context, akin_error *err) {
    const akin_chain_job *chain = context;
    if (akin_job_is_withdrawn(&chain->job) || chain->library->stopping)
        return akin_fail(err, AKIN_CANCELLED, "the request has been withdrawn");
    if (akin_now() > chain->deadline)
        return akin_fail(err, AKIN_LIMIT,
                         "the chain has run for over %zu s; send less at a time, or raise "
                         "kernels.seconds",
                         chain->registry->around.settings.seconds);
    return AKIN_OK;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Runs follow each other without a wait, so that the time to start one is not counted. A step reads
 * only what others have written, and so may be repeated. */
static akin_status time_step(akin_chain_job *chain, akin_bench *bench, size_t step, double *out,
                             akin_error *err) {
    double seconds[AKIN_MOST_TIMED_RUNS];
    size_t first = step ? chain->steps[step - 1].end : 0, runs = chain->timed_runs;
    for (size_t done = 0, count; done < runs; done += count) {
        count = akin_min(runs - done, AKIN_BENCH_MARKS - 1);
        AKIN_TRY(bench->ops->mark(bench, 0, err));
        for (size_t i = 1; i <= count; i++) {
            AKIN_TRY(akin_program_run(&chain->program, first, chain->steps[step].end, bench, err));
            AKIN_TRY(bench->ops->mark(bench, i, err));
        }
        AKIN_TRY(bench->ops->finish(bench, err));
        AKIN_TRY(may_go_on(chain, err));
        bench->unpaced = 0;
        for (size_t i = 1; i <= count; i++)
            seconds[done + i - 1] = bench->ops->seconds_before(bench, i);
    }
    qsort(seconds, runs, sizeof *seconds, ascending);
    *out = seconds[runs / 2];
    return AKIN_OK;
}

static akin_status try_blocks(akin_chain_job *chain, akin_bench *bench, akin_error *err) {
    bool has_run = false;
    for (size_t choice = 0; choice < AKIN_BLOCK_CHOICES; choice++) {
        for (size_t i = 0; i < chain->program.count; i++)
            chain->program.instructions[i].block = akin_block_choice(choice);
        akin_status status = time_step(chain, bench, 0, &chain->trials[choice], err);
        has_run |= status == AKIN_OK;
        if (status != AKIN_OK && status != AKIN_LIMIT)
            return status;
        AKIN_TRY(may_go_on(chain, err));
    }
    return has_run ? AKIN_OK : AKIN_LIMIT;
}

static akin_status start_program(akin_bench *bench, const void *context, akin_error *err) {
    const akin_program *program = context;
    return akin_program_run(program, 0, program->count, bench, err);
}

static akin_status start_all(akin_chain_job *chain, akin_bench *bench, akin_role_work *work,
                             akin_error *err) {
    const akin_program *program = &chain->program;
    const akin_var *result = akin_chain_job_result(chain);
    for (const akin_chain_input *in = chain->inputs; in < chain->inputs + chain->input_count;
         in++) {
        size_t bytes = akin_var_bytes(&in->var);
        if (bytes)
            AKIN_TRY(in->data
                         ? bench->ops->upload(bench, in->var.at, in->data, bytes, in->pinned, err)
                         : bench->ops->clear(bench, in->var.at, bytes, err));
        work->copied_bytes += bytes;
    }
    if (chain->tunes)
        return try_blocks(chain, bench, err);
    akin_repeatable whole = {program->recipe, program->recipe_bytes, start_program, program};
    AKIN_TRY(bench->ops->repeat(bench, &whole, err));
    for (size_t i = 0; chain->timed_runs && i < chain->step_count; i++)
        AKIN_TRY(time_step(chain, bench, i, &chain->steps[i].seconds, err));
    if (!chain->output.data || !akin_var_values(result))
        return AKIN_OK;
    work->copied_bytes += akin_var_bytes(result);
    return bench->ops->download(bench, chain->output.data, result->at, akin_var_bytes(result),
                                chain->output.pinned, err);
}

static void count_modules(const akin_chain_job *chain, int change) {
    for (size_t i = 0; i < chain->step_count; i++)
        if (chain->steps[i].use)
            chain->steps[i].use->module->running += (size_t)change;
}

static void set_up(akin_bench *bench, akin_chain_job *chain, akin_role_work *work) {
    const akin_surroundings *around = &chain->registry->around;
    chain->deadline = akin_now() + (double)around->settings.seconds;
    bench->base = chain->workspace;
    bench->work = bench->base + chain->program.tensor_bytes;
    bench->work_bytes = chain->program.work_bytes;
    bench->lease = chain->lease;
    memcpy(bench->vendors, around->vendors, sizeof bench->vendors);
    bench->may_go_on = may_go_on;
    bench->context = chain;
    bench->waits = &work->waits;
    bench->unpaced = bench->kernels = 0;
}

akin_status akin_run_chain_aside(akin_job *job, akin_role_work *work, akin_error *err) {
    akin_chain_job *chain = AKIN_CONTAINER(job, akin_chain_job, job);
    akin_backend *backend = chain->library->backend;
    akin_bench **bench = &chain->library->benches[job->kind->role];
    if (backend->lost)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and akind is about to exit");
    if (!*bench)
        AKIN_TRY(backend->workshop->open_bench(backend->workshop, job->kind->role, bench, err));
    set_up(*bench, chain, work);
    AKIN_TRY(may_go_on(chain, err));
    count_modules(chain, 1);
    akin_status status = start_all(chain, *bench, work, err);
    /* Even after a failure, since what has been started uses the request's memory. A fault of the
     * GPU leaves the modules counted, for akin_library_blame. */
    AKIN_TRY((*bench)->ops->finish(*bench, err));
    count_modules(chain, -1);
    work->kernels += (*bench)->kernels;
    return status;
}
