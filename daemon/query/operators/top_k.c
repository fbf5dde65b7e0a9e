/* The source of every search: the best k rows for each query of a window, from one engine job.
 *
 * It takes as many of the window's queries as a pass can hold, packs them if they need it, and
 * gives each a mask of the rows that pass its filters and have the fields that it needs. */
#include "daemon/engine/memory/validation.h"
#include "daemon/query/field_masks.h"
#include "daemon/query/operator.h"
#include "daemon/store/filter/prefetching.h"
#include "daemon/util/free_list.h"

#include <stdlib.h>

enum {
    /* Sending this many hits takes about as long as a pass, so the two overlap well. */
    WINDOW_HITS = 1 << 16,
    UNPACKED_WINDOW_HITS = 1 << 18, /* Larger, since the loop does not copy these. */
    QUERY_BYTES = 128, /* What this operator and its job keep for each query, beside hits. */
};

typedef struct {
    akin_operator op;
    enum { OPENED, MASKING, SEARCHING } stage;
    size_t widest;  /* The most queries in a window. It shrinks to what scratch is seen to hold. */
    bool is_repeat; /* The window's queries have been in an earlier job. */
    void *packed;   /* Room for a window's queries, if they need packing. */
    void *results;  /* The block of the last job's states and hits. */
    akin_hit_list *answers; /* Its block has `filters`, `masks` and `mask_of` too. */
    akin_range *ranges;     /* NULL without a threshold. */

    akin_mask *rows;             /* The rows that `field_masks` is for, */
    const akin_queries *queries; /* and the queries whose weights it has. */
    akin_field_masks field_masks;
    akin_mask **masks;                    /* The distinct masks of the job. */
    uint32_t *mask_of;                    /* For each query, its index in `masks`. */
    const akin_deferred_filter **filters; /* For each query. It holds those of their own. */
    size_t mask_count, masked_queries;
    akin_search_job job;
} top_k;

static top_k *top_k_of(akin_operator *op) {
    return AKIN_CONTAINER(op, top_k, op);
}

static akin_collection *collection_of(const top_k *self) {
    return self->op.pipeline->params->snapshot.collection;
}

static const akin_backend *backend_of(const top_k *self) {
    return akin_engine_memory(collection_of(self)->resources->engine)->backend;
}

static bool masks_may_differ(const akin_search_params *params, const akin_window *window) {
    return params->own || window->filter || !akin_spec_is_plain(&params->snapshot.collection->spec);
}

static size_t measure(const akin_search_params *params, akin_window *largest) {
    const akin_collection *collection = params->snapshot.collection;
    const akin_input form = akin_queries_form(largest->queries, &collection->spec);
    size_t mask = akin_mask_bytes(largest->rows), queries = largest->queries->count;
    size_t packed =
        form.values.handle ? 0 : akin_min(largest->count, akin_queries_packed_at_once(&form));
    size_t masks = masks_may_differ(params, largest) ? queries * mask : 0;
    return largest->count * QUERY_BYTES + akin_most_hits(params, largest->k) * sizeof(akin_hit) +
           packed * akin_input_row_bytes(&form) + akin_min(masks, AKIN_PASS_MASK_BYTES + mask) +
           akin_field_masks_bytes(collection, largest->rows, queries);
}

static akin_status init(akin_operator *op, akin_error *err) {
    top_k *self = top_k_of(op);
    const akin_search_params *params = op->pipeline->params;
    akin_collection *collection = collection_of(self);
    const akin_input form = akin_queries_form(op->window.queries, &collection->spec);
    size_t widest = akin_max(op->window.count, 1);
    if (!form.values.handle) {
        widest = akin_min(widest, akin_queries_packed_at_once(&form));
        self->packed = calloc(widest, akin_input_row_bytes(&form));
    }
    self->widest = widest;
    self->ranges = params->options.threshold.given ? calloc(widest, sizeof *self->ranges) : NULL;
    self->answers = akin_free_list_take(
        widest * (sizeof *self->answers + 2 * sizeof(void *) + sizeof *self->mask_of));
    if (!self->answers || (!form.values.handle && !self->packed) ||
        (params->options.threshold.given && !self->ranges))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", widest);
    self->filters = (const akin_deferred_filter **)(self->answers + widest);
    self->masks = (akin_mask **)(self->filters + widest);
    self->mask_of = (uint32_t *)(self->masks + widest);

    akin_search_job *job = &self->job;
    job->job.kind = params->in_background ? &akin_background_search_kind : &akin_search_kind;
    job->job.requester = op->pipeline->requester;
    job->kind_if_long = backend_of(self)->has_slow_plans ? &akin_background_search_kind : NULL;
    job->counts = &collection->resources->searches;
    job->live = params->snapshot.view->live;
    job->masks = self->masks;
    job->mask_of = self->mask_of;
    job->filters = params->own || params->deferred ? self->filters : NULL;
    job->ranges = self->ranges;
    return AKIN_OK;
}

static void release_results(top_k *self) {
    for (size_t i = 0; i < self->masked_queries && self->op.pipeline->params->own; i++)
        if (self->filters[i])
            akin_deferral_release(AKIN_CONTAINER(self->filters[i], akin_deferral, filter));
    while (self->mask_count)
        akin_mask_release(self->masks[--self->mask_count]);
    if (self->results)
        akin_free_list_give(self->results);
    self->results = NULL;
}

static void release_rows(top_k *self) {
    if (!self->rows)
        return;
    akin_field_masks_destroy(&self->field_masks);
    akin_mask_release(self->rows);
}

static void open_window(akin_operator *op) {
    top_k *self = top_k_of(op);
    const akin_window *window = &op->window;
    release_results(self);
    self->stage = OPENED;
    self->masked_queries = 0;
    if (self->rows == window->rows && self->queries == window->queries)
        return;
    release_rows(self);
    self->rows = akin_mask_hold(window->rows);
    self->queries = window->queries;
    akin_collection *collection = collection_of(self);
    unsigned fields = akin_queries_fields(window->queries, &collection->spec);
    for (unsigned kinds = collection->kinds; kinds;)
        akin_next_kind(&kinds)->prepare_scan(collection, fields, window->queries->count,
                                             &self->job);
    akin_field_masks_init(&self->field_masks, collection, window->rows, window->queries->weights,
                          op->pipeline->params->finds_copies);
}

static size_t queries_that_fit(const akin_search_params *params, const akin_window *window) {
    if (params->options.k == AKIN_ALL)
        return AKIN_PAGED_HITS / window->k;
    size_t hits = window->unpacking.room ? UNPACKED_WINDOW_HITS : WINDOW_HITS;
    return akin_max(hits / window->k / AKIN_QUERY_STEP, 1) * AKIN_QUERY_STEP;
}

/* Cuts the window down to the queries that one job takes, and gives them the job's form. */
static akin_status prepare_queries(top_k *self, akin_error *err) {
    akin_window *window = &self->op.window;
    akin_input *input = &window->input;
    self->is_repeat = input->values.handle != NULL;
    if (!self->is_repeat) {
        *input = akin_queries_form(window->queries, &collection_of(self)->spec);
        input->values = self->packed ? akin_on_host(self->packed)
                                     : akin_input_slice(input, window->first, 0).values;
    }
    input->rows = akin_min(akin_min(window->count, self->widest),
                           queries_that_fit(self->op.pipeline->params, window));
    self->job.queries = *input;
    self->job.k = akin_min(window->k, window->rows->rows);
    window->count = input->rows = akin_search_width(&self->job, backend_of(self));
    if (self->is_repeat || !self->packed)
        return AKIN_OK;
    return akin_queries_pack(window->queries, &collection_of(self)->spec, window->first, input,
                             err);
}

/* The caller releases the mask. */
static akin_pull pull_mask(top_k *self, size_t query, akin_mask **out, akin_error *err) {
    akin_pipeline *pipeline = self->op.pipeline;
    const akin_window *window = &self->op.window;
    if (pipeline->is_selecting)
        return akin_pipeline_selected(pipeline, out, err);
    akin_query_filter filter = {0};
    if (window->filter)
        AKIN_PULL(window->filter(window->filterer, query, &filter, err));
    if (filter.instead) {
        *out = akin_mask_hold(filter.instead);
        return AKIN_PULL_READY;
    }
    unsigned fields = akin_query_fields(window->queries, collection_of(self), query);
    AKIN_PULL(akin_pull_of(akin_field_masks_get(&self->field_masks, fields, out, err)));
    const akin_criteria *own = pipeline->params->own ? &pipeline->params->own[query] : NULL;
    if (!own && !filter.also)
        return AKIN_PULL_READY;
    if (own && self->masked_queries % AKIN_FILTERS_PREFETCHED == 0)
        akin_prefetch_filters(pipeline->params->snapshot.view, own,
                              window->count - self->masked_queries);
    akin_pull selecting = akin_pipeline_select(pipeline, *out, own, filter.also);
    akin_mask_release(*out);
    AKIN_PULL(selecting);
    return akin_pipeline_selected(pipeline, out, err);
}

static const akin_deferred_filter *take_deferred_filter(const top_k *self) {
    akin_pipeline *pipeline = self->op.pipeline;
    const akin_deferral *deferred = pipeline->params->deferred;
    if (pipeline->params->own) {
        deferred = pipeline->selection.deferred;
        pipeline->selection.deferred = NULL;
    }
    return deferred ? &deferred->filter : NULL;
}

/* Takes over the caller's hold on the next query's mask. */
static void add_mask(top_k *self, akin_mask *mask) {
    self->filters[self->masked_queries] = take_deferred_filter(self);
    size_t index = 0;
    while (index < self->mask_count && self->masks[index] != mask)
        index++;
    if (index < self->mask_count)
        akin_mask_release(mask);
    else
        self->masks[self->mask_count++] = mask;
    self->mask_of[self->masked_queries++] = (uint32_t)index;
}

/* Gives masks to the window's queries, or to as many as a pass has room for. */
static akin_pull pull_masks(top_k *self, akin_error *err) {
    const akin_window *window = &self->op.window;
    bool may_differ = masks_may_differ(self->op.pipeline->params, window);
    double end = may_differ ? akin_now() + AKIN_TURN_SECONDS : 0;
    while (self->masked_queries < window->count &&
           self->mask_count * akin_mask_bytes(window->rows) < AKIN_PASS_MASK_BYTES) {
        if (may_differ && !self->op.pipeline->is_selecting && akin_now() > end)
            return akin_pipeline_yield(self->op.pipeline);
        akin_mask *mask;
        AKIN_PULL(pull_mask(self, window->first + self->masked_queries, &mask, err));
        add_mask(self, mask);
        for (; !may_differ && self->masked_queries < window->count; self->masked_queries++) {
            self->mask_of[self->masked_queries] = 0;
            self->filters[self->masked_queries] = self->filters[0];
        }
    }
    return AKIN_PULL_READY;
}

static akin_range range_of(const top_k *self, size_t nth) {
    const akin_search_params *params = self->op.pipeline->params;
    const akin_window *window = &self->op.window;
    akin_metric order = akin_spec_order_metric(&collection_of(self)->spec);
    akin_range range = {
        akin_make_hit(order, akin_round_score(params->options.threshold.value), UINT32_MAX),
        nth == 0 ? window->ceiling : UINT64_MAX, params->first_slot,
        .wants_all = params->options.k == AKIN_ALL};
    if (params->later_slots_only)
        range.first_slot = window->queries->stored.rows[window->first + nth]->slot + 1;
    return range;
}

static void job_ended(akin_job *job) {
    top_k *self = AKIN_CONTAINER(job, top_k, job.job);
    self->results = self->job.states;
    self->op.pipeline->wake(self->op.pipeline);
}

static akin_status submit_job(top_k *self, akin_error *err) {
    akin_window *window = &self->op.window;
    akin_search_job *job = &self->job;
    size_t most_rows = 0, count = self->masked_queries;
    for (size_t i = 0; i < self->mask_count; i++)
        most_rows = akin_max(most_rows, self->masks[i]->rows);
    for (size_t i = 0; self->ranges && i < count; i++)
        self->ranges[i] = range_of(self, i);
    job->k = akin_min(job->k, most_rows);
    job->queries.rows = count;
    window->unpacking.k = job->k;
    if (count * job->k > window->unpacking.room || !job->k)
        window->unpacking = (akin_unpacking){0};
    job->unpacked = window->unpacking.memory;
    job->following = self->packed ? 0 : window->queries->count - window->first - count;
    return akin_search_submit(collection_of(self)->resources->engine, job, job_ended, err);
}

static akin_status collect_hits(top_k *self, akin_error *err) {
    akin_window *window = &self->op.window;
    const akin_search_job *job = &self->job;
    if (job->job.error.status != AKIN_OK) {
        *err = job->job.error;
        return err->status;
    }
    for (size_t i = 0; i < job->answered; i++) {
        if (job->states[i].validation != AKIN_VALID) {
            akin_input query = akin_input_slice(&job->queries, i, 1);
            return akin_validation_fail(job->states[i].validation, "query", window->first + i,
                                        &query, AKIN_F32, err);
        }
        size_t count = job->states[i].hits, rows = self->masks[self->mask_of[i]]->rows;
        self->answers[i] =
            (akin_hit_list){job->hits + i * job->k, count, count < job->k || count == rows};
    }
    if (!self->is_repeat && job->answered < self->masked_queries)
        self->widest = job->answered;
    window->count = job->answered;
    window->answers = self->answers;
    window->memory = &self->results;
    return AKIN_OK;
}

static akin_pull pull(akin_operator *op, akin_error *err) {
    top_k *self = top_k_of(op);
    if (self->stage == SEARCHING)
        return akin_pull_of(collect_hits(self, err));
    if (self->stage == OPENED)
        AKIN_PULL(akin_pull_of(prepare_queries(self, err)));
    self->stage = MASKING;
    AKIN_PULL(pull_masks(self, err));
    self->stage = SEARCHING;
    return submit_job(self, err) == AKIN_OK ? AKIN_PULL_WAIT : AKIN_PULL_FAILED;
}

static void destroy(akin_operator *op) {
    top_k *self = top_k_of(op);
    release_results(self);
    release_rows(self);
    free(self->packed);
    free(self->ranges);
    akin_free_list_give(self->answers);
}

const akin_operator_kind akin_top_k_operator = {.size = sizeof(top_k),
                                                .measure = measure,
                                                .init = init,
                                                .open = open_window,
                                                .pull = pull,
                                                .destroy = destroy};
