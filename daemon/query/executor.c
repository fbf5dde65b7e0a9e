#include "daemon/query/executor.h"

#include "daemon/util/free_list.h"

/* The pipeline, from the top down to the source. A search has the operators that apply to it. */
#define OPERATORS(X)            \
    X(akin_offset_operator)     \
    X(akin_groups_operator)     \
    X(akin_pages_operator)      \
    X(akin_exclusions_operator) \
    X(akin_top_k_operator)

#define DECLARE(kind) extern const akin_operator_kind kind;
#define ADDRESS(kind) &(kind),
OPERATORS(DECLARE)
static const akin_operator_kind *const kinds[] = {OPERATORS(ADDRESS)};

struct akin_executor {
    akin_operator *top;
    akin_executor_done *done;
    void *context;
    size_t first;     /* The next window begins with this query, */
    akin_hit ceiling; /* and with its hits that are worse than this one. */
    akin_pull outcome;
    akin_pipeline pipeline;
    akin_error error;
};

static bool applies(const akin_operator_kind *kind, const akin_search_params *params) {
    return !kind->applies || kind->applies(params);
}

static akin_window window_from(const akin_search_params *params, size_t first, akin_hit ceiling) {
    return (akin_window){.queries = &params->queries,
                         .rows = params->rows,
                         .first = first,
                         .count = akin_min(params->queries.count - first, AKIN_PASS_QUERIES),
                         .k = params->options.k,
                         .ceiling = ceiling};
}

size_t akin_executor_bytes(const akin_search_params *params) {
    akin_window largest = window_from(params, 0, UINT64_MAX);
    size_t bytes = sizeof(akin_executor);
    for (size_t i = 0; i < AKIN_COUNT(kinds); i++)
        if (applies(kinds[i], params))
            bytes += kinds[i]->size + kinds[i]->measure(params, &largest);
    return bytes;
}

static akin_pull pull(akin_executor *self) {
    /* A selection's mask must be taken even so, and the selection itself notices a withdrawal. */
    if (!self->pipeline.requester->withdrawn || self->pipeline.is_selecting)
        return akin_operator_pull(self->top, &self->error);
    self->error = akin_withdrawn;
    return AKIN_PULL_FAILED;
}

static void wake(akin_pipeline *pipeline) {
    akin_executor *self = AKIN_CONTAINER(pipeline, akin_executor, pipeline);
    const akin_window *window = &self->top->window;
    if (self->outcome == AKIN_PULL_WAIT)
        self->outcome = pull(self);
    if (self->outcome == AKIN_PULL_FAILED) {
        self->done(self->context, NULL, &self->error);
    } else if (self->outcome == AKIN_PULL_READY) {
        const akin_hit_list *last = window->breaks_off ? &window->answers[window->count - 1] : NULL;
        self->first = akin_window_end(window);
        self->ceiling = last ? last->hits[last->count - 1] : UINT64_MAX;
        self->done(self->context, window, NULL);
    }
}

void akin_executor_next(akin_executor *executor) {
    akin_executor_next_unpacked(executor, (akin_unpacking){0});
}

bool akin_executor_can_unpack(const akin_executor *executor) {
    return !executor->top->input;
}

void akin_executor_next_unpacked(akin_executor *executor, akin_unpacking unpacking) {
    akin_window next = window_from(executor->pipeline.params, executor->first, executor->ceiling);
    next.unpacking = unpacking;
    akin_operator_open(executor->top, &next, next.k);
    executor->outcome = pull(executor);
    if (executor->outcome != AKIN_PULL_WAIT)
        akin_pipeline_yield(&executor->pipeline);
}

void akin_executor_restart(akin_executor *executor) {
    executor->first = 0;
    executor->ceiling = UINT64_MAX;
}

void *akin_executor_take_hits(akin_executor *executor) {
    void **owner = executor->top->window.memory;
    if (!owner)
        return NULL;
    void *block = *owner;
    *owner = NULL;
    return block;
}

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
}

static akin_status build_pipeline(akin_executor *self, akin_error *err) {
    const akin_search_params *params = self->pipeline.params;
    akin_window largest = window_from(params, 0, UINT64_MAX);
    akin_operator *above = NULL;
    for (size_t i = 0; i < AKIN_COUNT(kinds); i++) {
        if (!applies(kinds[i], params))
            continue;
        akin_operator *op = akin_free_list_take_zeroed(kinds[i]->size);
        if (!op)
            return no_memory(err);
        if (above)
            above->kind->measure(params, &largest);
        *(above ? &above->input : &self->top) = op;
        *op = (akin_operator){kinds[i], &self->pipeline, .window = largest};
        if (op->kind->init)
            AKIN_TRY(op->kind->init(op, err));
        above = op;
    }
    return AKIN_OK;
}

akin_status akin_executor_new(const akin_search_params *params, akin_requester *requester,
                              akin_executor_done *done, void *context, akin_executor **out,
                              akin_error *err) {
    akin_executor *self = akin_free_list_take(sizeof *self);
    if (!self)
        return no_memory(err);
    /* The selection and the error are nine tenths of the struct, and most searches use neither. */
    _Static_assert(
        AKIN_ENDS_AT(akin_executor, pipeline.selection, offsetof(akin_executor, error)) &&
            AKIN_ENDS_AT(akin_executor, error, sizeof *self),
        "a member after the selection would not be zeroed");
    memset(self, 0, offsetof(akin_executor, pipeline.selection));
    akin_error_clear(&self->error);
    self->pipeline.params = params;
    self->pipeline.requester = requester;
    self->pipeline.wake = wake;
    self->done = done;
    self->context = context;
    self->ceiling = UINT64_MAX;
    akin_status status = build_pipeline(self, err);
    if (status == AKIN_OK)
        *out = self;
    else
        akin_executor_free(self);
    return status;
}

void akin_executor_free(akin_executor *executor) {
    if (!executor)
        return;
    for (akin_operator *op = executor->top, *input; op; op = input) {
        input = op->input;
        if (op->kind->destroy)
            op->kind->destroy(op);
        akin_free_list_give_sized(op, op->kind->size);
    }
    akin_free_list_give_sized(executor, sizeof *executor);
}
