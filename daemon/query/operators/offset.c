/* Leaves out each query's first hits, having asked for that many more. A grouped search leaves out
 * whole groups instead, which the groups operator does itself. */
#include "daemon/query/operator.h"

static bool applies(const akin_search_params *params) {
    return params->options.offset && !params->options.group_by.size;
}

static size_t measure(const akin_search_params *params, akin_window *largest) {
    largest->k += params->options.offset;
    return 0;
}

static void open_window(akin_operator *op) {
    akin_operator_open(op->input, &op->window, op->window.k + op->pipeline->params->options.offset);
}

static akin_pull pull(akin_operator *op, akin_error *err) {
    AKIN_PULL(akin_operator_pull_through(op, err));
    for (size_t i = 0; i < op->window.count; i++) {
        akin_hit_list *list = &op->window.answers[i];
        size_t skipped = akin_min(list->count, op->pipeline->params->options.offset);
        list->hits += skipped;
        list->count -= skipped;
    }
    return AKIN_PULL_READY;
}

const akin_operator_kind akin_offset_operator = {.size = sizeof(akin_operator),
                                                 .applies = applies,
                                                 .measure = measure,
                                                 .open = open_window,
                                                 .pull = pull};
