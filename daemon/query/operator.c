#include "daemon/query/operator.h"

akin_pull akin_operator_pull_through(akin_operator *op, akin_error *err) {
    AKIN_PULL(akin_operator_pull(op->input, err));
    size_t k = op->window.k;
    op->window = op->input->window;
    op->window.k = k;
    return AKIN_PULL_READY;
}

static bool resume(akin_loop_task *task) {
    akin_pipeline *pipeline = AKIN_CONTAINER(task, akin_pipeline, task);
    pipeline->wake(pipeline);
    return false;
}

akin_pull akin_pipeline_yield(akin_pipeline *pipeline) {
    akin_loop_tasks_add(&pipeline->params->snapshot.collection->resources->loop_tasks,
                        &pipeline->task, resume);
    return AKIN_PULL_WAIT;
}

static void selection_ended(akin_selection *selection) {
    akin_pipeline *pipeline = AKIN_CONTAINER(selection, akin_pipeline, selection);
    pipeline->wake(pipeline);
}

akin_pull akin_pipeline_select(akin_pipeline *pipeline, akin_mask *within, const akin_criteria *own,
                               const akin_predicate *also) {
    pipeline->is_selecting = true;
    pipeline->selection =
        (akin_selection){.snapshot = pipeline->params->snapshot,
                         .criteria = own,
                         .also = also,
                         .ignores_exclude = own && own->exclude.count <= AKIN_FEW_EXCLUDED,
                         .may_defer = own != NULL,
                         .requester = pipeline->requester,
                         .done = selection_ended};
    return akin_selection_start(&pipeline->selection, within) ? AKIN_PULL_READY : AKIN_PULL_WAIT;
}

akin_pull akin_pipeline_selected(akin_pipeline *pipeline, akin_mask **out, akin_error *err) {
    pipeline->is_selecting = false;
    *out = pipeline->selection.mask;
    if (*out)
        return AKIN_PULL_READY;
    *err = pipeline->selection.error;
    return AKIN_PULL_FAILED;
}
