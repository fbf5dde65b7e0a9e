#include "daemon/request/hits_reply.h"

#include "daemon/request/halt.h"

#include <stdlib.h>

enum {
    LAST_PART_HITS = 1 << 14,
    LEAST_UNPACKED_HITS = 1 << 13, /* The host copies fewer as quickly as the card does. */
};
#define LONGEST_REPLYING_SECONDS 0.002

typedef int64_t unaligned_id __attribute__((aligned(1)));
typedef float unaligned_score __attribute__((aligned(1)));

/* A part has its own copy of the lists, because the next window may begin before it is written. */
typedef struct {
    size_t first, queries, hits;
    akin_unpacking unpacking;
    akin_hit_list answers[AKIN_PASS_QUERIES];
} part;

/* A part that waits for jobs to fetch its hits' vectors, and to score each of their fields. */
typedef struct akin_waiting_part {
    akin_hits_reply *owner;
    part part;
    akin_field_work fetching;
    void *vectors;
    uint32_t *slots;
    akin_explain_job job;
    akin_reply_room room;
    akin_listed_hit *hits;
} waiting_part;

/* Looks up the rows of the window's next hits together, since they lie far apart in memory. */
static void find_next_rows(const akin_hits_reply *self, size_t hit, const akin_row **out) {
    uint32_t ordinals[AKIN_FOUND_AT_ONCE];
    size_t count = 0, query = self->query;
    do {
        akin_hit_list list = self->window->answers[query];
        while (hit < list.count && count < AKIN_FOUND_AT_ONCE)
            ordinals[count++] = akin_hit_ordinal(list.hits[hit++]);
        hit = 0;
    } while (++query < self->window->count && count < AKIN_FOUND_AT_ONCE);
    if (count)
        akin_view_find_many(self->params.snapshot.view, ordinals, count, true, out);
}

/* Takes the window's next hits for a part, and looks up their rows if the reply needs them. */
static void cut_part(akin_hits_reply *self, size_t most_queries, part *out) {
    const akin_window *window = self->window;
    const akin_row *found[AKIN_FOUND_AT_ONCE];
    size_t bytes = 0;
    out->first = window->first + self->query;
    out->queries = out->hits = 0;
    out->unpacking = window->unpacking;
    for (; self->query < window->count && out->queries < most_queries;
         self->query++, self->hit = 0) {
        akin_hit_list rest = window->answers[self->query];
        if (self->hit)
            rest = (akin_hit_list){rest.hits + self->hit, .count = rest.count - self->hit};
        size_t taken = self->rows ? 0 : rest.count;
        if (self->names_queries)
            bytes += akin_row_record_bytes(
                self->params.queries.stored.rows[window->first + self->query]);
        for (; taken < rest.count && out->hits + taken < self->part_rows &&
               !akin_part_is_full(out->hits + taken, out->hits + taken ? bytes : 0);
             taken++) {
            if ((out->hits + taken) % AKIN_FOUND_AT_ONCE == 0)
                find_next_rows(self, self->hit + taken, found);
            const akin_row *row = found[(out->hits + taken) % AKIN_FOUND_AT_ONCE];
            self->rows[out->hits + taken] = row;
            bytes += akin_row_record_bytes(row);
        }
        out->answers[out->queries++] = (akin_hit_list){rest.hits, .count = taken};
        out->hits += taken;
        self->hit += taken;
        if (taken < rest.count)
            return;
        if (akin_part_is_full(0, bytes)) {
            self->query++;
            self->hit = 0;
            return;
        }
    }
}

static void put_ordinals(akin_writer *reply, akin_reply_space *space, const part *p) {
    char *to = akin_put_values(reply, space, "ids", AKIN_I64, p->hits);
    for (size_t query = 0; to && query < p->queries; query++) {
        akin_hit_list list = p->answers[query];
#pragma omp simd
        for (size_t i = 0; i < list.count; i++)
            ((unaligned_id *)to)[i] = akin_hit_ordinal(list.hits[i]);
        to += list.count * sizeof(int64_t);
    }
}

static void put_scores(akin_writer *reply, akin_reply_space *space, const part *p,
                       akin_metric metric) {
    char *to = akin_put_values(reply, space, "scores", AKIN_F32, p->hits);
    for (size_t query = 0; to && query < p->queries; query++) {
        akin_hit_list list = p->answers[query];
#pragma omp simd
        for (size_t i = 0; i < list.count; i++)
            ((unaligned_score *)to)[i] = akin_hit_score(metric, list.hits[i]);
        to += list.count * sizeof(float);
    }
}

/* The job has already written the ids and then the scores at the start of the free reply space.
 * They are moved only to close the gap after a query that has fewer than k hits. */
static void put_unpacked(akin_writer *reply, akin_reply_space *space, const part *p) {
    const char *from = akin_address(p->unpacking.memory);
    for (int is_scores = 0; is_scores < 2; is_scores++) {
        akin_type type = is_scores ? AKIN_F32 : AKIN_I64;
        char *to = akin_put_values(reply, space, is_scores ? "scores" : "ids", type, p->hits);
        for (size_t query = 0, size = akin_type_size(type); to && query < p->queries; query++) {
            if (to != from)
                memmove(to, from, p->answers[query].count * size);
            to += p->answers[query].count * size;
            from += p->unpacking.k * size;
        }
    }
}

static void put_counts(akin_writer *reply, akin_reply_space *space, const part *p) {
    akin_put_uint(reply, "first", p->first);
    char *to = akin_put_values(reply, space, "counts", AKIN_I64, p->queries);
    for (size_t query = 0; to && query < p->queries; query++)
        ((unaligned_id *)to)[query] = (int64_t)p->answers[query].count;
}

/* An unknown id is no query, but keeps its place in the reply, with no hits. A part covers the
 * unknown ids before each of its queries, and the last part also those at the end. */
static void put_counts_by_place(akin_writer *reply, akin_hits_reply *self, const part *p,
                                bool is_last) {
    const akin_request *request = self->read_request.request;
    akin_reply_space *space = &self->read_request.space;
    const uint32_t *places = request->operands.places + p->first;
    size_t first = p->queries ? akin_min(self->places_sent, places[0]) : self->places_sent;
    size_t end = p->queries ? places[p->queries - 1] + 1 : first;
    self->places_sent = end = is_last ? request->arguments.ids->via.array.size : end;
    akin_put_uint(reply, "first", first);
    char *to = akin_put_values(reply, space, "counts", AKIN_I64, end - first);
    for (size_t place = first, query = 0; to && place < end; place++) {
        bool is_known = query < p->queries && places[query] == place;
        ((unaligned_id *)to)[place - first] = is_known ? (int64_t)p->answers[query++].count : 0;
    }
    to = akin_put_values(reply, space, "skipped", AKIN_I64, end - first - p->queries);
    for (size_t place = first, query = 0; to && place < end; place++) {
        if (query < p->queries && places[query] == place)
            query++;
        else
            ((unaligned_id *)to)[place - first - query] = (int64_t)place;
    }
}

static void put_part(akin_writer *reply, akin_hits_reply *self, const part *p, size_t done,
                     bool is_last) {
    const akin_search_params *params = &self->params;
    akin_reply_space *space = &self->read_request.space;
    if (p->unpacking.k)
        put_unpacked(reply, space, p);
    if (self->names_queries) {
        akin_put_uint(reply, "done", done);
        akin_put_uint(reply, "total", params->queries.count);
        akin_put_ids(reply, space, "query_ids", params->snapshot.view->ids,
                     (akin_row_list){params->queries.stored.rows + p->first, p->queries});
    }
    if (self->read_request.request->operands.places)
        put_counts_by_place(reply, self, p, is_last);
    else
        put_counts(reply, space, p);
    if (p->unpacking.k)
        return;
    akin_row_list rows = {self->rows, p->hits};
    if (self->rows)
        akin_put_rows(reply, space, params->snapshot.view->ids, rows,
                      &self->read_request.request->operands.pick);
    else
        put_ordinals(reply, space, p);
    if (params->options.group_by.size) {
        akin_datum path = akin_text_datum(params->options.group_by);
        akin_put_values_at(reply, "groups", rows, &path);
    }
    put_scores(reply, space, p, akin_spec_order_metric(&params->snapshot.collection->spec));
}

static size_t most_hits(const akin_hits_reply *self) {
    return akin_most_hits(&self->params, self->params.options.k * self->params.options.per_group);
}

/* Many hits whose ids are their ordinals can go from the card straight to the client's buffer.
 * With a threshold, most of their places would be empty. */
static akin_unpacking offer_reply_space(akin_hits_reply *self) {
    const akin_reply_space *space = &self->read_request.space;
    size_t at = akin_round_up(space->used, sizeof(int64_t));
    if (!space->shared || space->offset % sizeof(int64_t) || at >= space->size || self->rows ||
        most_hits(self) < LEAST_UNPACKED_HITS || self->params.options.threshold.given ||
        !akin_executor_can_unpack(self->executor))
        return (akin_unpacking){0};
    self->read_request.lends_buffer = true;
    return (akin_unpacking){akin_reply_space_at(space, at),
                            .room = (space->size - at) / AKIN_UNPACKED_HIT_BYTES};
}

static void search_next_window(akin_hits_reply *self, akin_unpacking unpacking) {
    akin_request_expect_reply(self->read_request.request,
                              most_hits(self) * AKIN_UNPACKED_HIT_BYTES);
    akin_executor_next_unpacked(self->executor, unpacking);
}

/* Starts on the next window, so that the device works while this one's last part is written.
 * Returns the block of that part's hits for the caller to free, or NULL if it has not started. */
static void *run_ahead(akin_hits_reply *self) {
    const akin_session *session = self->read_request.request->session;
    if (self->window || session->parked || session->transport->is_congested(session))
        return NULL;
    void *hits = akin_executor_take_hits(self->executor);
    if (hits)
        search_next_window(self, (akin_unpacking){0});
    return hits;
}

static void send_part(akin_hits_reply *self, const part *next) {
    akin_request *request = self->read_request.request;
    akin_writer reply;
    akin_error error;
    bool is_last = self->query == self->window->count &&
                   akin_window_end(self->window) == self->params.queries.count;
    size_t done = self->window->first + self->query;
    if (self->query == self->window->count)
        self->window = NULL;
    void *hits = is_last || next->unpacking.k ? NULL : run_ahead(self);
    bool is_searching = hits != NULL;
    akin_reply_begin(request, &reply);
    put_part(&reply, self, next, done, is_last);
    free(hits);
    if (self->params.options.vectors)
        akin_put_fetched(&reply, &self->waiting->fetching, ~0u);
    if (self->params.options.field_scores)
        akin_put_room(&reply, &self->read_request.space, "field_scores", &self->waiting->room,
                      (size_t[]){next->hits, self->waiting->job.table->field_count}, 2);
    if (is_last)
        akin_reply_invite_to_spin(request, &reply);
    if (!is_searching)
        akin_read_request_send(&self->read_request, &reply, is_last);
    else if (akin_reply_part(request, &reply, &error) != AKIN_OK)
        akin_halt_read(request, &error);
}

static void fields_scored(akin_job *job) {
    waiting_part *self = AKIN_CONTAINER(job, waiting_part, job.job);
    if (akin_read_request_continues(&self->owner->read_request, &job->error))
        send_part(self->owner, &self->part);
}

static akin_status score_fields(akin_hits_reply *self, akin_error *err) {
    waiting_part *own = self->waiting;
    const part *p = &own->part;
    if (p->hits == 0 || !self->params.options.field_scores) {
        send_part(self, p);
        return AKIN_OK;
    }
    for (size_t query = 0, at = 0; query < p->queries; query++)
        for (size_t i = 0; i < p->answers[query].count; i++, at++)
            own->hits[at] = (akin_listed_hit){(uint32_t)query, self->rows[at]->slot};
    AKIN_TRY(akin_read_request_take_room(&self->read_request, p->hits * own->job.table->field_count,
                                         &own->room, err));
    own->job.queries =
        akin_input_slice(&self->window->input, p->first - self->window->first, p->queries);
    own->job.count = p->hits;
    own->job.scores = akin_address(own->room.output);
    akin_read_request_submit(&self->read_request, &own->job.job, fields_scored);
    return AKIN_OK;
}

static void vectors_fetched(akin_field_work *work, const akin_error *error) {
    akin_hits_reply *self = AKIN_CONTAINER(work, waiting_part, fetching)->owner;
    akin_error failure;
    if (akin_read_request_continues(&self->read_request, error) &&
        score_fields(self, &failure) != AKIN_OK)
        akin_read_request_fail(&self->read_request, &failure);
}

static akin_status fetch_vectors(akin_hits_reply *self, akin_error *err) {
    waiting_part *own = self->waiting;
    akin_request *request = self->read_request.request;
    akin_collection *collection = self->params.snapshot.collection;
    size_t count = own->part.hits, bytes = count * akin_stored_bytes(&collection->table);
    own->fetching =
        (akin_field_work){AKIN_FETCH_FIELDS, collection, own->slots, count,
                          .fetch = {own->vectors, &request->requester, bytes > AKIN_LARGE_COPY}};
    if (count == 0 || !self->params.options.vectors)
        return score_fields(self, err);
    for (size_t i = 0; i < count; i++)
        own->slots[i] = self->rows[i]->slot;
    akin_request_expect_reply(request, bytes);
    akin_field_work_start(&own->fetching, collection->kinds, vectors_fetched);
    return AKIN_OK;
}

/* Nothing overlaps the writing of the last window. So that goes in small parts, and the client
 * reads one while the next is written. */
static size_t queries_in_a_part(const akin_hits_reply *self) {
    const akin_window *window = self->window;
    if (akin_window_end(window) < self->params.queries.count || window->count == 0 ||
        window->unpacking.k)
        return SIZE_MAX;
    return akin_ceil_div(LAST_PART_HITS, akin_max(window->answers[0].count, 1));
}

akin_status akin_step_hits(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = AKIN_CONTAINER(read_request, akin_hits_reply, read_request);
    if (!self->window) {
        search_next_window(self, offer_reply_space(self));
    } else if (self->waiting) {
        size_t queries = self->params.options.field_scores
                             ? akin_explain_width(self->waiting->job.table,
                                                  akin_read_request_memory(read_request))
                             : SIZE_MAX;
        cut_part(self, queries, &self->waiting->part);
        return fetch_vectors(self, err);
    } else {
        part next;
        cut_part(self, queries_in_a_part(self), &next);
        send_part(self, &next);
    }
    return AKIN_OK;
}

static void window_ready(void *context, const akin_window *window, const akin_error *error) {
    akin_hits_reply *self = context;
    akin_error failure;
    if (!akin_read_request_continues(&self->read_request, error))
        return;
    const size_t answered = akin_window_end(window) - window->first;
    self->read_request.request->service->counts.queries += answered;
    self->read_request.snapshot.collection->counts.queries += answered;
    self->window = window;
    self->query = 0;
    /* One pass may end hundreds of searches, whose replies together would hold up the loop. */
    if (akin_engine_collecting_seconds(self->read_request.request->service->resources.engine) >
        LONGEST_REPLYING_SECONDS)
        akin_read_request_pause(&self->read_request);
    else if (akin_step_hits(&self->read_request, &failure) != AKIN_OK)
        akin_read_request_fail(&self->read_request, &failure);
}

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
}

static akin_status allocate_waiting_part(akin_hits_reply *self, akin_error *err) {
    akin_request *request = self->read_request.request;
    akin_table *table = &self->params.snapshot.collection->table;
    size_t fetched = self->params.options.vectors ? self->part_rows : 0;
    size_t scored = self->params.options.field_scores ? self->part_rows : 0;
    size_t vector_bytes = fetched * akin_stored_bytes(table);
    size_t lists = fetched * sizeof(uint32_t) + scored * sizeof(akin_listed_hit);
    AKIN_TRY(akin_request_reserve(request, sizeof(waiting_part) + vector_bytes + lists, err));
    AKIN_TRY(akin_request_reserve_reply(request, vector_bytes, err));
    waiting_part *own = self->waiting = calloc(1, sizeof *own);
    if (!own)
        return no_memory(err);
    own->owner = self;
    own->vectors = malloc(vector_bytes + 1);
    own->slots = calloc(fetched + 1, sizeof *own->slots);
    own->hits = calloc(scored + 1, sizeof *own->hits);
    own->job = (akin_explain_job){
        {.kind = &akin_explain_kind}, table, self->params.rows, .hits = own->hits};
    return own->vectors && own->slots && own->hits ? AKIN_OK : no_memory(err);
}

static akin_status allocate_part(akin_hits_reply *self, akin_error *err) {
    const akin_snapshot *snapshot = &self->params.snapshot;
    const akin_query_options *options = &self->params.options;
    akin_request *request = self->read_request.request;
    bool waits = options->vectors || options->field_scores;
    if (snapshot->view->ids_are_ordinals && !request->operands.pick.any && !waits &&
        !options->group_by.size)
        return AKIN_OK;
    size_t most = options->vectors ? akin_fetch_rows(&snapshot->collection->table) : SIZE_MAX;
    self->part_rows = akin_min(akin_min(most_hits(self) + 1, AKIN_PART_ROWS), most);
    AKIN_TRY(akin_request_reserve(request, self->part_rows * sizeof(akin_row *), err));
    self->rows = calloc(self->part_rows, sizeof(akin_row *));
    if (!self->rows)
        return no_memory(err);
    return waits ? allocate_waiting_part(self, err) : AKIN_OK;
}

akin_status akin_begin_hits(akin_read_request *read_request, akin_error *err) {
    akin_hits_reply *self = AKIN_CONTAINER(read_request, akin_hits_reply, read_request);
    akin_request *request = read_request->request;
    akin_search_params *params = &self->params;
    params->snapshot = read_request->snapshot;
    params->rows = read_request->rows;
    params->deferred = read_request->deferred;
    params->options = request->arguments.query;
    AKIN_TRY(akin_request_reserve(request, akin_executor_bytes(params), err));
    AKIN_TRY(akin_request_reserve_reply(request, most_hits(self) * AKIN_UNPACKED_HIT_BYTES, err));
    AKIN_TRY(allocate_part(self, err));
    return akin_executor_new(params, &request->requester, window_ready, self, &self->executor, err);
}

void akin_destroy_hits(akin_read_request *read_request) {
    akin_hits_reply *self = AKIN_CONTAINER(read_request, akin_hits_reply, read_request);
    akin_executor_free(self->executor);
    if (self->waiting) {
        akin_give_up_room(&self->waiting->room);
        free(self->waiting->vectors);
        free(self->waiting->slots);
        free(self->waiting->hits);
    }
    free(self->waiting);
    free(self->rows);
}
