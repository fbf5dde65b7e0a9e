/* A window takes one or more rounds. A round gives each of its queries a mask, and runs one pass.
 *
 * Without grouping, the first round answers the window. With it, a query whose hits hold fewer than
 * k values goes on to further rounds: first deeper, which needs no mask of its own, and then among
 * the rows of other values alone, which finds at least one more each time. */
#include "daemon/query/finder.h"

#include "daemon/engine/memory/validation.h"
#include "daemon/query/field_masks.h"
#include "daemon/query/paging.h"
#include "daemon/util/free_list.h"

#include <stdlib.h>

enum {
    /* A query that excludes no more rows than this asks for so many more hits, and needs no mask.
     */
    FEW_EXCLUDED = 64,
    HITS_PER_GROUP = 4,
    DEEPENING = 8,
    DEEP_ENOUGH = 2048,
    /* Sending so many takes about as long as a pass, which the next window can overlap. */
    WINDOW_HITS = 1 << 16,
};
#define FINISHED SIZE_MAX

struct akin_finder {
    const akin_question *question;
    akin_finder_done *done;
    void *context;
    size_t spare_hits; /* For those that are left out afterwards. */
    akin_mask *common, *nothing;
    akin_field_masks field_masks; /* Within `common`. */
    akin_selection selection;
    akin_condition *others;

    akin_window window;
    void *packed; /* Room for the window's queries, if they need it. */
    akin_paging paging;
    akin_range *ranges; /* [window], if there is a threshold. */
    size_t widest;      /* What scratch has been seen to hold. */
    size_t *depths;     /* How many hits each query has been through, or FINISHED. */
    akin_hit *grouped;  /* [window][k] */
    akin_groups *groups;
    bool is_grouping; /* `groups` is at work on a query. */

    size_t round_first, prepared, absorbed; /* Within the window, and from there. */
    akin_mask **masks;
    size_t mask_count;
    uint32_t *mask_of;
    akin_search_job pass;
    akin_loop_task loop_task;
    const akin_error *failure;
};

size_t akin_question_hits(const akin_question *question) {
    size_t k = akin_min(question->k, question->snapshot.view->live->rows);
    return akin_min(akin_min(question->queries.count, AKIN_PASS_QUERIES) * k,
                    question->k == AKIN_EVERY_HIT ? AKIN_PAGED_HITS : AKIN_PASS_HITS);
}

size_t akin_question_bytes(const akin_question *question) {
    enum { QUERY_BYTES = 128 }; /* What a window and its pass keep of each. */
    const akin_collection *collection = question->snapshot.collection;
    size_t mask = akin_mask_bytes(question->rows), queries = question->queries.count;
    size_t widest = akin_min(queries, AKIN_PASS_QUERIES), hits = akin_question_hits(question);
    size_t rows = question->snapshot.view->live->rows;
    bool has_groups = question->group_by.kind != AKIN_NULL;
    bool masks_differ = question->own || has_groups || collection->spec.fields.count;
    const akin_input form = akin_queries_form(&question->queries, &collection->table);
    size_t packed = form.data ? 0 : akin_min(widest, akin_queries_packed_at_once(&form));
    size_t bytes = sizeof(akin_finder) + widest * QUERY_BYTES + hits * sizeof(akin_hit) +
                   packed * akin_input_row_bytes(&form) +
                   akin_min(masks_differ ? queries * mask : 0, AKIN_PASS_MASK_BYTES + mask) +
                   akin_field_masks_bytes(collection, question->rows, queries);
    if (!has_groups)
        return bytes;
    size_t deepest = (size_t)DEEPENING * DEEP_ENOUGH;
    size_t depth = akin_min(akin_max(HITS_PER_GROUP * question->k, deepest), rows);
    return bytes + akin_min(widest * depth, AKIN_PASS_HITS) * sizeof(akin_hit) + 2 * mask +
           akin_groups_bytes(akin_min(question->k, rows));
}

static akin_collection *collection_of(const akin_finder *self) {
    return self->question->snapshot.collection;
}

static bool is_grouped(const akin_finder *self) {
    return self->question->group_by.kind != AKIN_NULL;
}

static size_t hits_wanted(const akin_finder *self) {
    return akin_min(self->question->k, self->common->rows);
}

/* Of a query of the window. NULL if it has none. */
static const akin_criteria *criteria_of(const akin_finder *self, size_t query) {
    return self->question->own ? &self->question->own[self->window.first + query] : NULL;
}

static bool report_failure(akin_loop_task *loop_task) {
    akin_finder *self = AKIN_CONTAINER(loop_task, akin_finder, loop_task);
    self->done(self->context, NULL, self->failure);
    return false;
}

/* The error lies in the finder. */
static void fail(akin_finder *self, const akin_error *error) {
    self->failure = error;
    akin_loop_tasks_add(&collection_of(self)->resources->loop_tasks, &self->loop_task,
                        report_failure);
}

static void release_masks(akin_finder *self) {
    while (self->mask_count)
        akin_mask_release(self->masks[--self->mask_count]);
}

static bool is_left_out(const akin_finder *self, size_t query, uint32_t ordinal) {
    const akin_row_list *stored = &self->question->queries.stored;
    const akin_criteria *own = criteria_of(self, query);
    if (stored->rows && stored->rows[self->window.first + query]->ordinal == ordinal)
        return true;
    for (size_t i = 0; own && own->exclude.count <= FEW_EXCLUDED && i < own->exclude.count; i++)
        if (own->exclude.rows[i]->ordinal == ordinal)
            return true;
    return false;
}

/* The hits of a query of the round, less those that are left out. */
static akin_hit_list hits_of(akin_finder *self, size_t nth) {
    size_t count = self->pass.states[nth].hits;
    if (count == 0)
        return (akin_hit_list){0};
    akin_hit_list list = {self->pass.hits + nth * self->pass.k, self->spare_hits ? 0 : count};
    for (size_t i = 0; self->spare_hits && i < count; i++)
        if (!is_left_out(self, self->round_first + nth, akin_hit_ordinal(list.hits[i])))
            list.hits[list.count++] = list.hits[i];
    return list;
}

static void begin_round(akin_finder *self);

/* Returns whether the search has failed, because nobody waits for it any more. */
static bool gives_up(akin_finder *self) {
    static const akin_error withdrawn = {AKIN_CANCELLED, true, "the request has been withdrawn"};
    bool is_withdrawn = akin_job_is_withdrawn(&self->pass.job);
    if (is_withdrawn)
        fail(self, &withdrawn);
    return is_withdrawn;
}

static void begin_grouping(akin_finder *self, size_t query, akin_hit_list hits) {
    akin_groups_begin(self->groups, &self->window.answers[query], hits_wanted(self), hits);
    self->is_grouping = true;
}

static bool absorb_groups(akin_loop_task *loop_task) {
    akin_finder *self = AKIN_CONTAINER(loop_task, akin_finder, loop_task);
    if (gives_up(self))
        return false;
    if (self->absorbed == self->pass.answered) {
        begin_round(self);
        return false;
    }
    size_t nth = self->absorbed, query = self->round_first + nth;
    if (self->depths[query] != FINISHED) {
        if (!self->is_grouping)
            begin_grouping(self, query, hits_of(self, nth));
        self->is_grouping = akin_groups_step(self->groups);
        if (self->is_grouping)
            return true;
        size_t hits = self->pass.states[nth].hits;
        bool exhausted = hits < self->pass.k || hits == self->masks[self->mask_of[nth]]->rows;
        bool is_full = self->window.answers[query].count == hits_wanted(self);
        self->depths[query] = exhausted || is_full ? FINISHED : self->pass.k;
    }
    self->absorbed++;
    return true;
}

static akin_status check_queries(akin_finder *self, akin_error *err) {
    for (size_t i = 0; i < self->pass.answered; i++) {
        if (self->pass.states[i].validation == AKIN_VALID)
            continue;
        akin_input query = akin_input_slice(&self->pass.queries, i, 1);
        return akin_validation_fail(self->pass.states[i].validation, "query",
                                    self->window.first + self->round_first + i, &query, AKIN_F32,
                                    err);
    }
    return AKIN_OK;
}

static void passed(akin_job *job) {
    akin_finder *self = AKIN_CONTAINER(job, akin_finder, pass.job);
    akin_window *window = &self->window;
    if (job->error.status != AKIN_OK || check_queries(self, &job->error) != AKIN_OK) {
        fail(self, &job->error);
        return;
    }
    if (self->depths[self->round_first] == 0) {
        window->count = self->pass.answered;
        self->widest = window->count < self->prepared ? window->count : self->widest;
    }
    if (self->question->k == AKIN_EVERY_HIT) {
        window->count = akin_paging_turn(&self->paging, &self->pass);
        window->breaks_off = self->paging.ceiling != UINT64_MAX;
    }
    if (is_grouped(self)) {
        self->absorbed = 0;
        akin_loop_tasks_add(&collection_of(self)->resources->loop_tasks, &self->loop_task,
                            absorb_groups);
        return;
    }
    for (size_t query = 0; query < window->count; query++) {
        window->answers[query] = hits_of(self, query);
        window->answers[query].count = akin_min(window->answers[query].count, self->question->k);
    }
    self->done(self->context, window, NULL);
}

static void submit_pass(akin_finder *self) {
    size_t most_rows = 0;
    for (size_t i = 0; i < self->mask_count; i++)
        most_rows = akin_max(most_rows, self->masks[i]->rows);
    self->pass.k = akin_min(self->pass.k, most_rows);
    self->pass.queries.rows = self->prepared;
    size_t end = self->window.first + self->round_first + self->prepared;
    self->pass.following = self->packed ? 0 : self->question->queries.count - end;
    self->pass.ranges = self->ranges ? self->ranges + self->round_first : NULL;
    akin_error *error = &self->pass.job.error;
    if (akin_search_submit(collection_of(self)->resources->engine, &self->pass, passed, error) !=
        AKIN_OK)
        fail(self, error);
}

/* Takes over the caller's hold on the mask of the round's next query. */
static void add_mask(akin_finder *self, akin_mask *mask) {
    size_t index = 0;
    while (index < self->mask_count && self->masks[index] != mask)
        index++;
    if (index < self->mask_count)
        akin_mask_release(mask);
    else
        self->masks[self->mask_count++] = mask;
    self->mask_of[self->prepared++] = (uint32_t)index;
}

/* Returns whether the round goes on. */
static bool take_selection(akin_finder *self) {
    akin_condition_free(self->others);
    self->others = NULL;
    if (!self->selection.mask) {
        fail(self, &self->selection.error);
        return false;
    }
    add_mask(self, self->selection.mask);
    return true;
}

static void prepare_masks(akin_finder *self);

static void query_selected(akin_selection *selection) {
    akin_finder *self = AKIN_CONTAINER(selection, akin_finder, selection);
    if (take_selection(self))
        prepare_masks(self);
}

/* Sets `others` if the query should go on among the rows of other values: when going deeper has not
 * helped, or that mask is at hand, as it is where an attribute has few values. */
static akin_status choose_others(akin_finder *self, size_t query, akin_error *err) {
    if (self->depths[query] == 0)
        return AKIN_OK;
    AKIN_TRY(akin_groups_others(self->groups, &self->others, err));
    if (self->depths[query] < DEEP_ENOUGH &&
        !akin_filter_cache_knows(&collection_of(self)->filter_cache, self->others)) {
        akin_condition_free(self->others);
        self->others = NULL;
    }
    return AKIN_OK;
}

/* Returns whether the query has its mask; else that is on its way, or the search has failed. */
static bool prepare_mask(akin_finder *self, size_t query) {
    const akin_criteria *own = criteria_of(self, query);
    akin_selection *selection = &self->selection;
    if (self->depths[query] == FINISHED) {
        add_mask(self, akin_mask_hold(self->nothing));
        return true;
    }
    unsigned fields = akin_query_fields(&self->question->queries, collection_of(self),
                                        self->window.first + query);
    akin_mask *rows;
    if (choose_others(self, query, &selection->error) != AKIN_OK ||
        akin_field_masks_get(&self->field_masks, fields, &rows, &selection->error) != AKIN_OK) {
        fail(self, &selection->error);
        return false;
    }
    if (!own && !self->others) {
        add_mask(self, rows);
        return true;
    }
    selection->criteria = own;
    selection->also = self->others;
    selection->ignores_exclude = own && own->exclude.count <= FEW_EXCLUDED;
    selection->done = query_selected;
    bool has_ended = akin_selection_start(selection, rows);
    akin_mask_release(rows);
    return has_ended && take_selection(self);
}

/* Puts the values that a query has found into `groups` again. Returns whether they are there. */
static bool reload_groups(akin_finder *self, size_t query) {
    if (self->depths[query] == 0 || self->depths[query] == FINISHED)
        return true;
    if (!self->is_grouping)
        begin_grouping(self, query, (akin_hit_list){0});
    self->is_grouping = akin_groups_step(self->groups);
    return !self->is_grouping;
}

static bool resume_masks(akin_loop_task *loop_task) {
    akin_finder *self = AKIN_CONTAINER(loop_task, akin_finder, loop_task);
    if (!gives_up(self))
        prepare_masks(self);
    return false;
}

static void prepare_masks(akin_finder *self) {
    const akin_question *question = self->question;
    bool masks_differ = question->own || is_grouped(self) || collection_of(self)->spec.fields.count;
    double end = masks_differ ? akin_now() + AKIN_TURN_SECONDS : 0;
    while (self->prepared < self->pass.queries.rows &&
           self->mask_count * akin_mask_bytes(self->common) < AKIN_PASS_MASK_BYTES) {
        size_t query = self->round_first + self->prepared;
        if ((masks_differ && akin_now() > end) || !reload_groups(self, query)) {
            akin_loop_tasks_add(&collection_of(self)->resources->loop_tasks, &self->loop_task,
                                resume_masks);
            return;
        }
        if (!prepare_mask(self, query))
            return;
    }
    submit_pass(self);
}

/* Sizes a pass for these queries, the first of which has been through `depth` hits. */
static size_t size_pass(akin_finder *self, akin_input queries, size_t depth) {
    size_t k = self->question->k, hits = is_grouped(self) ? HITS_PER_GROUP * k : k;
    if (k == AKIN_EVERY_HIT) {
        hits = self->paging.page;
        queries.rows = akin_min(queries.rows, AKIN_PAGED_HITS / (hits + self->spare_hits));
    }
    if (depth)
        hits = akin_max(hits, depth < DEEP_ENOUGH ? DEEPENING * depth : DEEP_ENOUGH);
    hits = akin_min(hits, AKIN_MAX_K) + self->spare_hits;
    if (k != AKIN_EVERY_HIT)
        queries.rows = akin_min(queries.rows, akin_max(WINDOW_HITS / hits / AKIN_QUERY_STEP, 1) *
                                                  AKIN_QUERY_STEP);
    self->pass.k = akin_min(hits, self->common->rows);
    self->pass.queries = queries;
    const akin_memory *memory = akin_engine_memory(collection_of(self)->resources->engine);
    return self->pass.queries.rows = akin_search_width(&self->pass, memory->backend);
}

static void run_round(akin_finder *self, size_t first, size_t end) {
    release_masks(self);
    akin_free_list_give(self->pass.states);
    self->pass.states = NULL;
    self->round_first = first;
    self->prepared = 0;
    size_pass(self, akin_input_slice(&self->window.queries, first, end - first),
              self->depths[first]);
    prepare_masks(self);
}

/* Goes on with the queries that are unfinished, if there are any. */
static void begin_round(akin_finder *self) {
    size_t first = 0, end = self->window.count;
    while (first < end && self->depths[first] == FINISHED)
        first++;
    while (first < end && self->depths[end - 1] == FINISHED)
        end--;
    if (first < end)
        run_round(self, first, end);
    else
        self->done(self->context, &self->window, NULL);
}

static akin_range range_of(const akin_finder *self, size_t query) {
    const akin_question *question = self->question;
    akin_metric order = akin_spec_order(&collection_of(self)->spec);
    akin_range range = {akin_make_hit(order, question->threshold, UINT32_MAX),
                        query == 0 ? self->paging.ceiling : UINT64_MAX, question->first_slot,
                        .wants_all = question->k == AKIN_EVERY_HIT};
    if (question->later_slots_only)
        range.first_slot = question->queries.stored.rows[self->window.first + query]->slot + 1;
    return range;
}

/* How many hits these queries need beyond k, for the rows that are left out afterwards. */
static size_t count_spare_hits(const akin_question *question, size_t first, size_t count) {
    size_t most = 0;
    for (size_t i = first; question->own && i < first + count; i++)
        if (question->own[i].exclude.count <= FEW_EXCLUDED)
            most = akin_max(most, question->own[i].exclude.count);
    return most + (question->queries.stored.rows && !question->later_slots_only);
}

static void open_window(akin_finder *self) {
    const akin_queries *queries = &self->question->queries;
    size_t first = akin_window_end(&self->window), k = hits_wanted(self);
    akin_input input = akin_queries_form(queries, &collection_of(self)->table);
    input.data = self->packed ? self->packed : akin_input_slice(&input, first, 0).data;
    input.rows = akin_min(queries->count - first, self->widest);
    self->spare_hits = count_spare_hits(self->question, first, input.rows);
    input.rows = size_pass(self, input, 0);
    self->window = (akin_window){first, input.rows, self->window.answers, false, input};
    self->depths[0] = 0;
    for (size_t i = 0; i < input.rows; i++) {
        self->depths[i] = 0;
        self->window.answers[i] = (akin_hit_list){self->grouped ? self->grouped + i * k : NULL, 0};
        if (self->ranges)
            self->ranges[i] = range_of(self, i);
    }
    akin_error *error = &self->pass.job.error;
    if (self->packed &&
        akin_queries_pack(queries, collection_of(self), first, &input, error) != AKIN_OK)
        fail(self, error);
    else
        run_round(self, 0, input.rows);
}

static void common_selected(akin_selection *selection) {
    akin_finder *self = AKIN_CONTAINER(selection, akin_finder, selection);
    akin_condition_free(self->others);
    self->others = NULL;
    self->common = selection->mask;
    if (!self->common) {
        fail(self, &selection->error);
        return;
    }
    akin_field_masks_init(&self->field_masks, collection_of(self), self->common,
                          self->question->queries.weights, self->question->finds_copies);
    open_window(self);
}

void akin_finder_next(akin_finder *finder) {
    akin_selection *selection = &finder->selection;
    if (finder->common)
        open_window(finder);
    else if (akin_selection_start(selection, finder->question->rows))
        common_selected(selection);
}

static void release_rows(akin_finder *self) {
    release_masks(self);
    akin_field_masks_destroy(&self->field_masks);
    akin_mask_release(self->common);
    self->common = NULL;
}

/* The page keeps the size that it has reached. */
void akin_finder_restart(akin_finder *finder) {
    release_rows(finder);
    finder->window = (akin_window){.answers = finder->window.answers};
    finder->paging.ceiling = UINT64_MAX;
}

void *akin_finder_take_hits(akin_finder *finder) {
    if (is_grouped(finder))
        return NULL;
    void *memory = finder->pass.states;
    finder->pass.states = NULL;
    return memory;
}

static akin_status set_up_grouping(akin_finder *self, akin_error *err) {
    const akin_question *question = self->question;
    const akin_view *view = question->snapshot.view;
    size_t k = akin_min(question->k, view->live->rows);
    self->grouped = calloc(akin_question_hits(question) + 1, sizeof(akin_hit));
    if (!self->grouped)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to group hits");
    AKIN_TRY(akin_groups_new(view, &question->group_by, k, &self->groups, err));
    AKIN_TRY(akin_mask_new(view->live->tiles, NULL, &self->nothing, err));
    akin_mask_seal(self->nothing);
    return akin_groups_others(self->groups, &self->others, err);
}

static akin_status set_up(akin_finder *self, akin_requester *requester, akin_error *err) {
    const akin_question *question = self->question;
    akin_table *table = &collection_of(self)->table;
    const akin_queries *queries = &question->queries;
    const akin_input form = akin_queries_form(queries, table);
    size_t widest = akin_max(akin_min(queries->count, AKIN_PASS_QUERIES), 1);
    if (!form.data) {
        widest = akin_min(widest, akin_queries_packed_at_once(&form));
        self->packed = calloc(widest, akin_input_row_bytes(&form));
    }
    self->ranges = question->has_threshold ? calloc(widest, sizeof *self->ranges) : NULL;
    self->paging = akin_paging_begin(queries->count);
    self->widest = widest;
    self->window.answers = akin_free_list_take_zeroed(widest * sizeof *self->window.answers);
    self->depths = akin_free_list_take_zeroed(widest * sizeof *self->depths);
    self->masks = akin_free_list_take_zeroed(widest * sizeof(akin_mask *));
    self->mask_of = akin_free_list_take_zeroed(widest * sizeof *self->mask_of);
    if (!self->window.answers || !self->depths || !self->masks || !self->mask_of ||
        (!form.data && !self->packed) || (question->has_threshold && !self->ranges))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", widest);
    if (is_grouped(self))
        AKIN_TRY(set_up_grouping(self, err));

    self->selection = (akin_selection){question->snapshot, NULL, self->others,
                                       .requester = requester, .done = common_selected};
    const akin_job_kind *kind =
        question->in_background ? &akin_background_search_kind : &akin_search_kind;
    self->pass = (akin_search_job){.job = {.kind = kind, .requester = requester},
                                   .counts = &collection_of(self)->resources->searches,
                                   .table = table,
                                   .live = question->snapshot.view->live,
                                   .fields = akin_queries_fields(queries, table),
                                   .masks = self->masks,
                                   .mask_of = self->mask_of};
    if (akin_engine_memory(collection_of(self)->resources->engine)->backend->runs_when_polled)
        self->pass.kind_if_long = &akin_background_search_kind;
    return AKIN_OK;
}

akin_status akin_finder_new(const akin_question *question, akin_requester *requester,
                            akin_finder_done *done, void *context, akin_finder **out,
                            akin_error *err) {
    akin_finder *self = akin_free_list_take_zeroed(sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
    self->question = question;
    self->done = done;
    self->context = context;
    akin_status status = set_up(self, requester, err);
    if (status == AKIN_OK)
        *out = self;
    else
        akin_finder_free(self);
    return status;
}

void akin_finder_free(akin_finder *finder) {
    if (!finder)
        return;
    release_rows(finder);
    akin_mask_release(finder->nothing);
    akin_condition_free(finder->others);
    akin_free_list_give(finder->window.answers);
    akin_free_list_give(finder->depths);
    free(finder->grouped);
    free(finder->groups);
    free(finder->packed);
    free(finder->ranges);
    akin_free_list_give(finder->masks);
    akin_free_list_give(finder->mask_of);
    akin_free_list_give(finder->pass.states);
    akin_free_list_give(finder);
}
