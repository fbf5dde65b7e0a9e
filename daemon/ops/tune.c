/* tune: times a kernel with each size of block, and keeps the best. */
#include "daemon/request/halt.h"
#include "daemon/tensor/chain.h"

enum { RUNS = 15 };

typedef struct {
    akin_chain_job *chain;
    akin_registered *kernel;
    size_t best;
    akin_task keeping;
    bool is_keeping;
} tune_state;

static void answer(akin_task *task) {
    tune_state *self = AKIN_CONTAINER(task, tune_state, keeping);
    akin_request *request = akin_request_of(self);
    akin_chain_job *chain = self->chain;
    if (task->error.status != AKIN_OK) {
        akin_chain_job_free(chain);
        akin_reply_error(request, &task->error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_open_array(&reply, "trials");
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++) {
        if (chain->trials[i] == 0)
            continue;
        akin_open_map(&reply, NULL);
        akin_put_uint(&reply, "block", akin_block_choice(i));
        akin_put_float(&reply, "seconds", chain->trials[i]);
        akin_close_container(&reply);
    }
    akin_close_container(&reply);
    akin_put_uint(&reply, "block", akin_block_choice(self->best));
    akin_chain_job_free(chain);
    akin_reply_end(request, &reply);
}

static akin_status keep(akin_task *task, akin_error *err) {
    tune_state *self = AKIN_CONTAINER(task, tune_state, keeping);
    return akin_registry_keep_tuning(self->chain->registry, self->kernel,
                                     akin_block_choice(self->best), err);
}

static void timed(akin_chain_job *chain) {
    tune_state *self = chain->context;
    const double *trials = chain->trials;
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++)
        if (trials[i] > 0 && (trials[self->best] == 0 || trials[i] < trials[self->best]))
            self->best = i;
    self->keeping.error = chain->job.error;
    self->is_keeping = chain->job.error.status == AKIN_OK && !akin_job_is_withdrawn(&chain->job);
    if (self->is_keeping)
        akin_library_submit(chain->library, &self->keeping, keep, answer);
    else
        answer(&self->keeping);
}

static akin_status prepare(akin_request *request, akin_error *err) {
    tune_state *self = request->state;
    const char *name = request->arguments.kernel;
    AKIN_TRY(akin_request_reserve(request, sizeof *self->chain, err));
    AKIN_TRY(akin_chain_job_new(request->service->library, &self->chain, err));
    AKIN_TRY(akin_registry_find(self->chain->registry, name, &self->kernel, err));
    if (!akin_is_tunable(self->chain->registry, self->kernel))
        return akin_fail(err, AKIN_UNSUPPORTED, "%s has no block size to tune%s", name,
                         self->chain->program.is_for_gpu ? "" : ": this daemon runs on the CPU");
    request->runs_module = self->kernel->module != NULL;
    return akin_chain_job_add_example(self->chain, self->kernel, err);
}

static akin_status tune(akin_request *request, akin_error *err) {
    tune_state *self = request->state;
    akin_status status = prepare(request, err);
    if (status != AKIN_OK) {
        akin_chain_job_free(self->chain);
        return status;
    }
    self->chain->tunes = true;
    self->chain->timed_runs = RUNS;
    akin_chain_job_start(self->chain, &request->requester, timed, self);
    return AKIN_OK;
}

static bool halt(akin_request *request, const akin_error *why) {
    return !((tune_state *)request->state)->is_keeping && akin_halt_read(request, why);
}

const akin_handler akin_tune_handler = {
    .state_bytes = sizeof(tune_state), .run = tune, .halt = halt};
