/* search: one window of queries after another over one snapshot, each answered in one or more
 * parts. The next waits for the client to read, so a search of any size needs bounded memory and
 * gives others their turn. */
#include "daemon/engine/search.h"
#include "daemon/ops/arguments.h"
#include "daemon/ops/describe.h"
#include "daemon/ops/halt.h"
#include "daemon/ops/lookup.h"
#include "daemon/store/search/finder.h"

#include <stdlib.h>

enum {
    DEFAULT_K = 10,
    HIT_BYTES = sizeof(int64_t) + sizeof(float),
    PART_ROWS = 1 << 14, /* That one part looks up. */
};

typedef struct {
    akin_request *request;
    akin_question question;
    akin_lookup lookup;
    akin_pick pick;
    akin_reply_space space;
    akin_finder *finder;
    const akin_row **rows; /* Room for a part's. NULL if hits need no lookup. */

    const akin_window *window;
    size_t query, hit; /* Where in the window the next part begins. */
} search_state;

typedef struct {
    size_t first, queries, hits;
    akin_hit_list answers[AKIN_PASS_QUERIES];
} part;

static void let_go(search_state *self) {
    akin_lookup_destroy(&self->lookup);
    akin_finder_free(self->finder);
    akin_question_destroy(&self->question);
    akin_shared_release(self->space.shared);
    free(self->pick.keys);
    free(self->rows);
}

static void give_up(search_state *self, const akin_error *error) {
    akin_error kept = *error; /* It may lie in the finder. */
    let_go(self);
    akin_reply_error(self->request, &kept);
}

/* Takes the next hits of the window, and looks up their rows if that is needed. */
static void cut_part(search_state *self, part *out) {
    const akin_window *window = self->window;
    size_t bytes = 0;
    out->first = window->first + self->query;
    out->queries = out->hits = 0;
    for (; self->query < window->count; self->query++, self->hit = 0) {
        akin_hit_list rest = window->answers[self->query];
        if (self->hit)
            rest = (akin_hit_list){rest.hits + self->hit, rest.count - self->hit};
        size_t taken = self->rows ? 0 : rest.count;
        for (;
             taken < rest.count && out->hits + taken < PART_ROWS && bytes < AKIN_PART_RECORD_BYTES;
             taken++) {
            const akin_row *row =
                akin_view_find(self->question.snapshot.view, akin_hit_rank(rest.hits[taken]));
            self->rows[out->hits + taken] = row;
            bytes += akin_row_record_bytes(row);
        }
        out->answers[out->queries++] = (akin_hit_list){rest.hits, taken};
        out->hits += taken;
        self->hit += taken;
        if (taken < rest.count)
            return;
    }
}

static void put_ranks(akin_writer *reply, akin_reply_space *space, const part *p) {
    char *to = akin_put_values(reply, space, "ids", AKIN_I64, p->hits);
    for (size_t query = 0; to && query < p->queries; query++) {
        for (size_t i = 0; i < p->answers[query].count; i++) {
            int64_t id = akin_hit_rank(p->answers[query].hits[i]);
            to = mempcpy(to, &id, sizeof id);
        }
    }
}

static void put_part(akin_writer *reply, search_state *self, const part *p) {
    const akin_question *question = &self->question;
    akin_put_uint(reply, "first", p->first);
    char *to = akin_put_values(reply, &self->space, "counts", AKIN_I64, p->queries);
    for (size_t query = 0; to && query < p->queries; query++) {
        int64_t count = (int64_t)p->answers[query].count;
        to = mempcpy(to, &count, sizeof count);
    }
    akin_row_list rows = {self->rows, p->hits};
    if (self->rows)
        akin_put_rows(reply, &self->space, question->snapshot.view->ids, rows, &self->pick);
    else
        put_ranks(reply, &self->space, p);
    if (self->rows && question->group_by.kind != AKIN_NULL)
        akin_put_values_at(reply, "groups", rows, &question->group_by);

    akin_metric metric = question->snapshot.collection->spec.metric;
    to = akin_put_values(reply, &self->space, "scores", AKIN_F32, p->hits);
    for (size_t query = 0; to && query < p->queries; query++) {
        for (size_t i = 0; i < p->answers[query].count; i++) {
            float score = akin_hit_score(metric, p->answers[query].hits[i]);
            to = mempcpy(to, &score, sizeof score);
        }
    }
}

static size_t most_hits(const akin_question *question) {
    size_t k = akin_min(question->k, question->snapshot.view->live->rows);
    return akin_min(akin_min(question->count, AKIN_PASS_QUERIES) * k, AKIN_PASS_HITS);
}

static void find_next(search_state *self) {
    akin_request_promise(self->request, most_hits(&self->question) * HIT_BYTES);
    akin_finder_next(self->finder);
}

/* Starts on the next window, so that the device works while this one's last part is written.
 * Returns the memory of that part's hits if it has. */
static void *run_ahead(search_state *self) {
    const akin_session *session = self->request->session;
    if (self->query < self->window->count || session->parked ||
        session->transport->is_congested(session))
        return NULL;
    void *hits = akin_finder_take_hits(self->finder);
    if (hits)
        find_next(self);
    return hits;
}

static void go_on(akin_request *request);

static void send_part(search_state *self) {
    akin_request *request = self->request;
    part next;
    akin_writer reply;
    akin_error error;
    cut_part(self, &next);
    bool is_last = self->window->first + self->query == self->question.count;
    void *hits = is_last ? NULL : run_ahead(self);
    bool is_finding = hits != NULL;
    akin_reply_begin(request, &reply);
    put_part(&reply, self, &next);
    free(hits);
    if (is_last) {
        let_go(self);
        akin_reply_end(request, &reply);
        return;
    }
    if (akin_reply_part(request, &reply, &error) != AKIN_OK)
        akin_halt_read(request, &error);
    if (!is_finding)
        akin_request_wait_turn(request, go_on);
}

static void found(void *context, const akin_window *window, const akin_error *error) {
    search_state *self = context;
    akin_request_promise(self->request, 0);
    /* A client that has had its answer may be using its reply buffer for something else. */
    if (error || self->request->patron.withdrawn) {
        give_up(self, error ? error : &akin_withdrawn);
        return;
    }
    self->request->service->counts.queries += window->count;
    self->window = window;
    self->query = 0;
    send_part(self);
}

static void go_on(akin_request *request) {
    search_state *self = request->state;
    if (request->patron.withdrawn) {
        give_up(self, &akin_withdrawn);
    } else if (self->window && self->query < self->window->count) {
        send_part(self);
    } else {
        find_next(self);
    }
}

static akin_status read_queries(search_state *self, akin_error *err) {
    akin_request *request = self->request;
    akin_question *question = &self->question;
    const akin_collection *collection = question->snapshot.collection;
    bool stored = akin_find(request->body, "ids") != NULL;
    if (stored == (akin_find(request->body, "queries") != NULL))
        return akin_fail(err, AKIN_INVALID, "search needs either \"queries\" or \"ids\"");
    if (stored) {
        AKIN_TRY(akin_want_rows(&self->lookup, request->body, "ids", true, &question->stored, err));
        question->vectors =
            (akin_input){.type = collection->spec.type, .dim = collection->spec.dim};
        question->count = question->stored.count;
        return AKIN_OK;
    }
    AKIN_TRY(akin_get_vectors(request, "queries", &question->vectors, err));
    question->count = question->vectors.rows;
    return akin_spec_check_dim(collection->name, &collection->spec, question->vectors.dim,
                               "queries", err);
}

static akin_status read_own_filter(akin_lookup *lookup, const msgpack_object *filter,
                                   akin_criteria *out, akin_error *err) {
    static const akin_key keys[] = {{"where", false}, {"only", false}, {"exclude", false}, {0}};
    if (filter->type == MSGPACK_OBJECT_NIL)
        return AKIN_OK;
    if (filter->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "an item of \"filters\" must be a map or nil");
    AKIN_TRY(akin_check_keys(filter, "its filter", keys, NULL, err));
    return akin_want_criteria(lookup, filter, out, err);
}

static akin_status read_filters(search_state *self, akin_error *err) {
    const akin_request *request = self->request;
    akin_question *question = &self->question;
    const msgpack_object_array *filters = NULL;
    AKIN_TRY(akin_want_criteria(&self->lookup, request->body, &question->common, err));
    AKIN_TRY(akin_get_list(request->body, "filters", &filters, err));
    if (!filters)
        return AKIN_OK;
    if (filters->size != question->count)
        return akin_fail(err, AKIN_INVALID,
                         "\"filters\" has %u items for %zu queries; give one for each, or nil",
                         filters->size, question->count);
    question->own = calloc(question->count + 1, sizeof *question->own);
    if (!question->own)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu filters", question->count);
    for (size_t i = 0; i < question->count; i++)
        if (read_own_filter(&self->lookup, &filters->ptr[i], &question->own[i], err) != AKIN_OK)
            return akin_fail(err, err->status, "query %zu: %s", i, err->message);
    return AKIN_OK;
}

static akin_status read_grouping(const akin_request *request, akin_datum *out, akin_error *err) {
    const msgpack_object *path = akin_find(request->body, "group_by");
    if (!path)
        return AKIN_OK;
    if (path->type != MSGPACK_OBJECT_STR || path->via.str.size == 0)
        return akin_fail(err, AKIN_INVALID, "\"group_by\" must be the name of an attribute");
    *out = (akin_datum){AKIN_TEXT, path->via.str.size, .bytes = (const uint8_t *)path->via.str.ptr};
    return AKIN_OK;
}

/* What a window needs at the most: its hits and its masks. */
static size_t working_bytes(const akin_question *question) {
    size_t mask = akin_mask_bytes(question->snapshot.view->live);
    size_t own = question->own || question->group_by.kind != AKIN_NULL ? question->count : 0;
    return most_hits(question) * sizeof(akin_hit) +
           akin_criteria_bytes(&question->common, question->snapshot.view) +
           akin_min(own * mask, AKIN_PASS_MASK_BYTES + mask);
}

static akin_status prepare(search_state *self, akin_error *err) {
    akin_request *request = self->request;
    akin_question *question = &self->question;
    akin_collection *collection;
    uint64_t k = DEFAULT_K;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    AKIN_TRY(akin_get_uint(request->body, "k", 1, AKIN_MAX_K, &k, err));
    question->k = k;
    question->snapshot = akin_snapshot_take(collection);
    AKIN_TRY(read_queries(self, err));
    AKIN_TRY(read_filters(self, err));
    AKIN_TRY(read_grouping(request, &question->group_by, err));
    AKIN_TRY(akin_get_pick(request, &self->pick, err));
    AKIN_TRY(akin_get_reply_space(request, &self->space, err));
    AKIN_TRY(akin_request_reserve(request, working_bytes(question), err));
    AKIN_TRY(akin_request_reserve_reply(request, most_hits(question) * HIT_BYTES, err));

    if (!collection->view->ids_are_ranks || self->pick.any ||
        question->group_by.kind != AKIN_NULL) {
        self->rows = calloc(akin_min(most_hits(question), PART_ROWS) + 1, sizeof(akin_row *));
        if (!self->rows)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
    }
    return AKIN_OK;
}

static void looked_up(akin_lookup *lookup, const akin_error *error) {
    search_state *self = AKIN_CONTAINER(lookup, search_state, lookup);
    akin_error failure;
    if (error || akin_finder_new(&self->question, lookup->patron, found, self, &self->finder,
                                 &failure) != AKIN_OK)
        give_up(self, error ? error : &failure);
    else
        go_on(self->request);
}

static akin_status search(akin_request *request, akin_error *err) {
    search_state *self = request->state;
    self->request = request;
    self->lookup = (akin_lookup){&self->question.snapshot, &request->patron, .done = looked_up};
    akin_status status = prepare(self, err);
    if (status == AKIN_OK)
        akin_lookup_run(&self->lookup);
    else
        let_go(self);
    return status;
}

static const akin_key keys[] = {
    {"name", true},      {"queries", false},    {"ids", false},          {"k", false},
    {"where", false},    {"only", false},       {"exclude", false},      {"filters", false},
    {"group_by", false}, {"attributes", false}, {"reply_buffer", false}, {0},
};

const akin_op akin_op_search = {.name = "search",
                                .keys = keys,
                                .state_bytes = sizeof(search_state),
                                .run = search,
                                .halt = akin_halt_read};
