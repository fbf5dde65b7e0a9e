/* Keeps the best few rows of each value of an attribute, for a query's k best values.
 *
 * A window takes one or more rounds, each of which is one window of the input. A query whose hits
 * do not fill k groups goes on to further rounds. It first searches deeper, which needs no mask of
 * its own, and then only among the rows that could still be added, which finds at least one each
 * time. */
#include "daemon/query/distinct.h"

#include <stdlib.h>

enum { HITS_PER_GROUP = 4, DEEPENING = 8, DEEP_ENOUGH = 2048 };
#define FINISHED SIZE_MAX

typedef struct {
    akin_operator op;
    enum { BETWEEN_ROUNDS, SEARCHING, GROUPING } stage;
    akin_mask *valued;       /* The rows that have a value for the attribute. */
    akin_mask *no_rows;      /* For a finished query that lies between unfinished ones. */
    akin_predicate *addable; /* The last result of akin_distinct_addable_rows. */
    size_t k;                /* The most groups of a query, including those before the offset. */
    size_t per_group;
    size_t widest;   /* The most queries in a window. */
    akin_hit *hits;  /* [queries][k][per_group] */
    uint32_t *sizes; /* [queries][k] */
    akin_groups_found *found;
    akin_hit_list *answers;
    size_t *depths; /* For each query of the window, how many hits it has seen, or FINISHED. */
    size_t grouped; /* How many of the round's queries have had their hits grouped. */
    akin_distinct *distinct;
    bool is_stepping; /* `distinct` is part of the way through a query. */
} groups;

static groups *groups_of(akin_operator *op) {
    return AKIN_CONTAINER(op, groups, op);
}

static bool applies(const akin_search_params *params) {
    return params->options.group_by.size > 0;
}

static size_t groups_wanted(const groups *self) {
    return akin_min(self->k, self->valued->rows);
}

/* Takes a short step through more hits of the window's nth query. Returns whether it has ended. */
static bool group_hits(groups *self, size_t nth, akin_hit_list hits) {
    if (!self->is_stepping)
        akin_distinct_begin(self->distinct, &self->found[nth], groups_wanted(self), hits);
    self->is_stepping = akin_distinct_step(self->distinct);
    return !self->is_stepping;
}

static akin_status make_addable(groups *self, akin_error *err) {
    akin_predicate_free(self->addable);
    self->addable = NULL;
    return akin_distinct_addable_rows(self->distinct, &self->addable, err);
}

/* Narrows a query's rows once searching deeper has not helped. It does so sooner if that mask is in
 * the cache, as it will be for an attribute with few values, or if the query has all its groups,
 * since no depth can show that a group has no more rows. */
static akin_pull pull_filter(akin_operator *op, size_t query, akin_query_filter *out,
                             akin_error *err) {
    groups *self = groups_of(op);
    size_t nth = query - op->window.first, depth = self->depths[nth];
    if (depth == FINISHED)
        out->instead = self->no_rows;
    if (depth == FINISHED || depth == 0)
        return AKIN_PULL_READY;
    /* `distinct` holds the values of one query at a time, so it must read this query's again. */
    if (!group_hits(self, nth, (akin_hit_list){0}))
        return akin_pipeline_yield(op->pipeline);
    AKIN_PULL(akin_pull_of(make_addable(self, err)));
    akin_filter_cache *cache = &op->pipeline->params->snapshot.collection->filter_cache;
    if (depth >= DEEP_ENOUGH || self->found[nth].count == groups_wanted(self) ||
        akin_filter_cache_has(cache, self->addable))
        out->also = self->addable;
    return AKIN_PULL_READY;
}

static size_t hits_wanted(const akin_query_options *options) {
    return (options->k + options->offset) * options->per_group;
}

static void choose_sizes(groups *self, const akin_search_params *params, size_t queries) {
    size_t rows = params->snapshot.view->live->rows;
    self->k = akin_min(params->options.k + params->options.offset, rows);
    self->per_group = akin_min(params->options.per_group, rows);
    self->widest = akin_min(queries, AKIN_PASS_HITS / akin_max(self->k * self->per_group, 1));
}

static size_t measure(const akin_search_params *params, akin_window *largest) {
    groups sizes;
    choose_sizes(&sizes, params, largest->count);
    largest->k =
        akin_max(HITS_PER_GROUP * hits_wanted(&params->options), (size_t)DEEPENING * DEEP_ENOUGH);
    largest->filter = pull_filter;
    size_t of_query = sizes.k * (sizes.per_group * sizeof(akin_hit) + sizeof(uint32_t)) +
                      sizeof(akin_groups_found) + sizeof(akin_hit_list) + sizeof(size_t);
    return sizes.widest * of_query + 2 * akin_mask_bytes(largest->rows) +
           akin_distinct_bytes(sizes.k);
}

static akin_status init(akin_operator *op, akin_error *err) {
    groups *self = groups_of(op);
    const akin_search_params *params = op->pipeline->params;
    const akin_view *view = params->snapshot.view;
    choose_sizes(self, params, op->window.count);
    self->hits = calloc(self->widest * self->k * self->per_group + 1, sizeof *self->hits);
    self->sizes = calloc(self->widest * self->k + 1, sizeof *self->sizes);
    self->found = calloc(self->widest + 1, sizeof *self->found);
    self->answers = calloc(self->widest + 1, sizeof *self->answers);
    self->depths = calloc(self->widest + 1, sizeof *self->depths);
    if (!self->hits || !self->sizes || !self->found || !self->answers || !self->depths)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to group hits");
    AKIN_TRY(akin_distinct_new(view, akin_text_datum(params->options.group_by), self->k,
                               self->per_group, &self->distinct, err));
    AKIN_TRY(akin_mask_new(view->live->tiles, NULL, &self->no_rows, err));
    akin_mask_seal(self->no_rows);
    return make_addable(self,
                        err); /* With no values found yet, it passes all rows that have one. */
}

static void open_window(akin_operator *op) {
    groups *self = groups_of(op);
    self->stage = BETWEEN_ROUNDS;
    op->window.answers = NULL;
    op->window.count = akin_min(op->window.count, self->widest);
    memset(self->depths, 0, op->window.count * sizeof *self->depths);
}

/* Asks the input about the unfinished queries. Returns false if there are none. */
static bool open_round(groups *self) {
    akin_window round = self->op.window;
    size_t first = 0, end = round.count;
    size_t k = HITS_PER_GROUP * hits_wanted(&self->op.pipeline->params->options);
    if (round.answers) {
        while (first < end && self->depths[first] == FINISHED)
            first++;
        while (first < end && self->depths[end - 1] == FINISHED)
            end--;
        if (first == end)
            return false;
        size_t depth = self->depths[first];
        k = akin_max(k, depth < DEEP_ENOUGH ? DEEPENING * depth : DEEP_ENOUGH);
        round.first += first;
        round.count = end - first;
        round.input = akin_input_slice(&round.input, first, round.count);
    }
    round.rows = self->valued;
    round.filter = pull_filter;
    round.filterer = &self->op;
    akin_operator_open(self->op.input, &round, akin_min(k, AKIN_MAX_K));
    return true;
}

/* The window has the queries that its first round has answered. */
static void adopt_first_round(groups *self) {
    akin_window *window = &self->op.window;
    window->count = self->op.input->window.count;
    window->input = self->op.input->window.input;
    window->answers = self->answers;
    for (size_t i = 0; i < window->count; i++)
        self->found[i] = (akin_groups_found){self->hits + i * self->k * self->per_group,
                                             self->sizes + i * self->k, 0};
}

/* Closes the gaps between a query's groups, and leaves out those before the offset. */
static akin_hit_list answer_of(const groups *self, const akin_groups_found *found) {
    const akin_query_options *options = &self->op.pipeline->params->options;
    akin_hit_list list = {found->hits, .is_complete = found->count < options->k + options->offset};
    for (size_t group = options->offset; group < found->count; group++)
        for (size_t i = 0; i < found->sizes[group]; i++)
            list.hits[list.count++] = found->hits[group * self->per_group + i];
    return list;
}

/* Takes a short step through the hits of the round's next query. */
static void group_round(groups *self) {
    const akin_window *round = &self->op.input->window;
    akin_hit_list hits = round->answers[self->grouped];
    size_t nth = round->first + self->grouped - self->op.window.first;
    if (self->depths[nth] != FINISHED) {
        if (!group_hits(self, nth, hits))
            return;
        bool is_finished = hits.is_complete || akin_distinct_is_full(self->distinct);
        self->depths[nth] = is_finished ? FINISHED : round->k;
        if (is_finished)
            self->answers[nth] = answer_of(self, &self->found[nth]);
    }
    self->grouped++;
}

static akin_pull pull(akin_operator *op, akin_error *err) {
    groups *self = groups_of(op);
    if (!self->valued && !op->pipeline->is_selecting)
        AKIN_PULL(akin_pipeline_select(op->pipeline, op->window.rows, NULL, self->addable));
    if (!self->valued)
        AKIN_PULL(akin_pipeline_selected(op->pipeline, &self->valued, err));

    if (self->stage == GROUPING && self->grouped < op->input->window.count) {
        group_round(self);
        return akin_pipeline_yield(op->pipeline);
    }
    if (self->stage != SEARCHING && !open_round(self))
        return AKIN_PULL_READY;
    self->stage = SEARCHING;
    AKIN_PULL(akin_operator_pull(op->input, err));
    if (!op->window.answers)
        adopt_first_round(self);
    self->stage = GROUPING;
    self->grouped = 0;
    /* One pass may end hundreds of searches, which must not all be grouped in this turn. */
    return akin_pipeline_yield(op->pipeline);
}

static void destroy(akin_operator *op) {
    groups *self = groups_of(op);
    akin_mask_release(self->valued);
    akin_mask_release(self->no_rows);
    akin_predicate_free(self->addable);
    free(self->hits);
    free(self->sizes);
    free(self->found);
    free(self->answers);
    free(self->depths);
    free(self->distinct);
}

const akin_operator_kind akin_groups_operator = {.size = sizeof(groups),
                                                 .applies = applies,
                                                 .measure = measure,
                                                 .init = init,
                                                 .open = open_window,
                                                 .pull = pull,
                                                 .destroy = destroy};
