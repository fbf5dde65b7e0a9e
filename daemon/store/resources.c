#include "daemon/store/resources.h"

#include "daemon/util/free_list.h"

#include <malloc.h>
#include <stdlib.h>

#define LARGE_BLOCK (8 * AKIN_MIB)

akin_status akin_resources_open(akin_resources *resources, akin_backend *backend,
                                const akin_resource_options *options, akin_error *err) {
    *resources =
        (akin_resources){.loop_tasks = {.wake = options->wake, .context = options->context},
                         .budget.limit = options->attribute_bytes,
                         .folder = options->folder};
    akin_engine_options engine = {options->scratch, options->wake, options->context,
                                  options->host_limit};
    AKIN_TRY(akin_engine_start(backend, &engine, &resources->engine, err));
    AKIN_TRY(akin_workers_start(options->wake, options->context, &resources->workers, err));
    AKIN_TRY(akin_workers_start(options->wake, options->context, &resources->background, err));
    AKIN_TRY(akin_workers_start(options->wake, options->context, &resources->filtering, err));
    AKIN_TRY(akin_workers_start(options->wake, options->context, &resources->disk, err));
    akin_open_files_init(&resources->open_files, resources->disk, options->attribute_bytes);
    return AKIN_OK;
}

void akin_resources_close(akin_resources *resources) {
    akin_workers_stop(resources->disk);
    akin_workers_stop(resources->workers);
    akin_workers_stop(resources->background);
    akin_workers_stop(resources->filtering);
    akin_engine_stop(resources->engine);
}

typedef struct {
    akin_task task;
    void *block;
} free_task;

static akin_status free_block(akin_task *task, akin_error *err) {
    (void)err;
    free(AKIN_CONTAINER(task, free_task, task)->block);
    return AKIN_OK;
}

static void end_free_task(akin_task *task) {
    free(AKIN_CONTAINER(task, free_task, task));
}

void akin_resources_free(akin_resources *resources, void *block) {
    free_task *self = malloc_usable_size(block) >= LARGE_BLOCK ? malloc(sizeof *self) : NULL;
    if (!self) {
        akin_free_list_give(block);
        return;
    }
    self->block = block;
    akin_workers_submit(resources->workers, AKIN_FREEING, &self->task, free_block, end_free_task);
}

static void rebalance(akin_resources *resources);

static void rebalanced(akin_job *job) {
    akin_resources *self = AKIN_CONTAINER(job, akin_resources, rebalancing.step.job);
    self->rebalancing.running = false;
    /* An error is ignored, because rows that stay where they are only cost speed. */
    if (self->rebalancing.step.moved || self->rebalancing.is_due)
        rebalance(self);
}

static void rebalance(akin_resources *resources) {
    resources->rebalancing.is_due = resources->rebalancing.running;
    if (resources->rebalancing.running || resources->stopping)
        return;
    resources->rebalancing.running = true;
    resources->rebalancing.step =
        (akin_rebalance_job){{.kind = &akin_rebalance_kind}, .moved = false};
    akin_engine_submit(resources->engine, &resources->rebalancing.step.job, rebalanced);
}

void akin_resources_rebalance(akin_resources *resources) {
    if (akin_engine_memory(resources->engine)->host_used)
        rebalance(resources);
}

void akin_resources_serve(akin_resources *resources) {
    akin_engine_collect(resources->engine);
    akin_resources_serve_tasks(resources);
}

void akin_resources_serve_tasks(akin_resources *resources) {
    if (akin_engine_asks_to_rebalance(resources->engine))
        rebalance(resources);
    akin_workers_collect(resources->disk);
    akin_workers_collect(resources->workers);
    akin_workers_collect(resources->background);
    akin_workers_collect(resources->filtering);
    akin_open_files_serve(&resources->open_files);
    akin_loop_tasks_run(&resources->loop_tasks);
    akin_budget_shrink_caches(&resources->budget);
}
