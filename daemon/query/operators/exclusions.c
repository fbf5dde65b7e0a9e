/* Leaves a few rows out of each query's hits: the query's own row if it is stored, and the rows
 * that its filter excludes by id. Asking for that many more hits is cheaper than a mask for each
 * query. The source masks a longer list of exclusions. */
#include "daemon/query/operator.h"

static bool excludes_own_row(const akin_search_params *params, const akin_queries *queries) {
    return queries->stored.rows && !params->later_slots_only;
}

static akin_row_slots few_excluded(const akin_search_params *params, size_t query) {
    bool are_few = params->own && params->own[query].exclude.count <= AKIN_FEW_EXCLUDED;
    return are_few ? params->own[query].exclude : (akin_row_slots){0};
}

static bool applies(const akin_search_params *params) {
    return params->own || excludes_own_row(params, &params->queries);
}

static size_t measure(const akin_search_params *params, akin_window *largest) {
    largest->k +=
        (params->own ? AKIN_FEW_EXCLUDED : 0) + excludes_own_row(params, largest->queries);
    return 0;
}

static void open_window(akin_operator *op) {
    const akin_search_params *params = op->pipeline->params;
    const akin_window *window = &op->window;
    size_t most = 0;
    for (size_t i = 0; params->own && i < window->count; i++)
        most = akin_max(most, few_excluded(params, window->first + i).count);
    akin_operator_open(op->input, window,
                       window->k + most + excludes_own_row(params, window->queries));
}

static bool is_excluded(const akin_view *view, const akin_row *own_row, akin_row_slots excluded,
                        uint32_t ordinal) {
    uint32_t slot = excluded.count ? akin_view_find(view, ordinal)->slot : 0;
    for (size_t i = 0; i < excluded.count; i++)
        if (excluded.slots[i] == slot)
            return true;
    return own_row && own_row->ordinal == ordinal;
}

static akin_pull pull(akin_operator *op, akin_error *err) {
    AKIN_PULL(akin_operator_pull_through(op, err));
    const akin_window *window = &op->window;
    const akin_row **stored = window->queries->stored.rows;
    bool has_spare_hits = op->input->window.k > window->k;
    for (size_t i = 0; has_spare_hits && i < window->count; i++) {
        const akin_row *own_row = stored ? stored[window->first + i] : NULL;
        akin_row_slots excluded = few_excluded(op->pipeline->params, window->first + i);
        akin_hit_list *list = &window->answers[i];
        size_t kept = 0;
        for (size_t hit = 0; hit < list->count; hit++)
            if (!is_excluded(op->pipeline->params->snapshot.view, own_row, excluded,
                             akin_hit_ordinal(list->hits[hit])))
                list->hits[kept++] = list->hits[hit];
        list->count = akin_min(kept, window->k);
        list->is_complete &= kept <= window->k;
    }
    return AKIN_PULL_READY;
}

const akin_operator_kind akin_exclusions_operator = {.size = sizeof(akin_operator),
                                                     .applies = applies,
                                                     .measure = measure,
                                                     .open = open_window,
                                                     .pull = pull};
