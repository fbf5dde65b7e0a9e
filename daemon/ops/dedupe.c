/* dedupe. For pairs and clusters, each row is a query for the rows in later slots, so every pair is
 * met once. The drop list chooses its own queries, as daemon/query/drop_list.h describes. */
#include "daemon/query/clusters.h"
#include "daemon/query/drop_list.h"
#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/request/read_request.h"

#include <stdlib.h>

enum { LISTING_STEPS = 4 * AKIN_PART_ROWS, JOINS_IN_A_STEP = 4096 };

typedef struct {
    const akin_row *a[AKIN_PART_ROWS], *b[AKIN_PART_ROWS];
    float scores[AKIN_PART_ROWS];
    int64_t clusters[AKIN_PART_ROWS];
} part;

typedef struct {
    akin_read_request read_request;
    akin_search_params params;
    bool wants_clusters, wants_drop_list, has_all_pairs;
    akin_executor *executor;
    akin_clusters clusters;
    akin_drop_list drop_list;
    part *part;

    const akin_window *window; /* NULL between two windows. */
    size_t query, hit, done;
} dedupe_state;

/* Takes up to `most` more pairs of the window, and returns how many. */
static size_t cut_pairs(dedupe_state *self, size_t most) {
    const akin_window *window = self->window;
    akin_metric order = akin_spec_order_metric(&self->read_request.snapshot.collection->spec);
    size_t count = 0, bytes = 0;
    for (; self->query < window->count; self->query++, self->hit = 0) {
        const akin_row *own = self->params.queries.stored.rows[window->first + self->query];
        for (const akin_hit_list *hits = &window->answers[self->query]; self->hit < hits->count;
             count++) {
            if (count == most || akin_part_is_full(count, bytes))
                return count;
            akin_hit hit = hits->hits[self->hit++];
            const akin_row *other =
                akin_view_find(self->read_request.snapshot.view, akin_hit_ordinal(hit));
            self->part->a[count] = own->ordinal < other->ordinal ? own : other;
            self->part->b[count] = own->ordinal < other->ordinal ? other : own;
            self->part->scores[count] = akin_hit_score(order, hit);
            bytes += akin_row_record_bytes(own) + akin_row_record_bytes(other);
        }
    }
    self->done = akin_window_end(window);
    self->has_all_pairs = self->done == self->params.queries.count;
    self->window = NULL;
    return count;
}

static void begin_part(const dedupe_state *self, akin_writer *reply) {
    akin_reply_begin(self->read_request.request, reply);
    akin_put_uint(reply, "done", self->done);
    akin_put_uint(reply, "total", self->read_request.slot_list.list.count);
}

static void put_rows(dedupe_state *self, akin_writer *reply, const char *key, const akin_row **rows,
                     size_t count) {
    akin_put_ids(reply, &self->read_request.space, key, self->read_request.snapshot.view->ids,
                 (akin_row_list){rows, count});
}

static void send_pairs(dedupe_state *self, size_t count) {
    akin_writer reply;
    begin_part(self, &reply);
    put_rows(self, &reply, "a", self->part->a, count);
    put_rows(self, &reply, "b", self->part->b, count);
    akin_put_list(&reply, &self->read_request.space, "scores", AKIN_F32, self->part->scores, count);
    akin_read_request_send(&self->read_request, &reply, self->has_all_pairs);
}

/* Without rows, a part tells of the progress. */
static void send_members(dedupe_state *self, size_t count, bool is_last) {
    akin_writer reply;
    begin_part(self, &reply);
    put_rows(self, &reply, "ids", self->part->a, count);
    akin_put_list(&reply, &self->read_request.space, "clusters", AKIN_I64, self->part->clusters,
                  count);
    akin_read_request_send(&self->read_request, &reply, is_last);
}

static void join_pairs(dedupe_state *self) {
    for (size_t i = 0, count = cut_pairs(self, JOINS_IN_A_STEP); i < count; i++)
        akin_clusters_join(&self->clusters, self->part->a[i], self->part->b[i]);
    if (self->window)
        akin_read_request_pause(&self->read_request);
    else
        send_members(self, 0, false);
}

static void list_clusters(dedupe_state *self) {
    akin_clusters *clusters = &self->clusters;
    size_t count = 0, bytes = 0;
    for (size_t steps = 0; steps < LISTING_STEPS && !akin_part_is_full(count, bytes) &&
                           !akin_clusters_have_ended(clusters);
         steps++) {
        const akin_row *row = self->part->a[count] = akin_clusters_next(clusters);
        if (row) {
            self->part->clusters[count++] = clusters->begun - 1;
            bytes += akin_row_record_bytes(row);
        }
    }
    send_members(self, count, akin_clusters_have_ended(clusters));
}

/* Sends the next decided rows that are dropped, each paired with its kept row. */
static void list_dropped(dedupe_state *self) {
    akin_drop_list *list = &self->drop_list;
    part *p = self->part;
    size_t count = 0, bytes = 0;
    for (size_t steps = 0;
         steps < LISTING_STEPS && !akin_part_is_full(count, bytes) && akin_drop_list_has_next(list);
         steps++) {
        if (!akin_drop_list_next(list, &p->a[count], &p->b[count], &p->scores[count]))
            continue;
        bytes += akin_row_record_bytes(p->a[count]) + akin_row_record_bytes(p->b[count]);
        count++;
    }
    self->done = list->listed;
    self->has_all_pairs = self->done == self->read_request.slot_list.list.count;
    send_pairs(self, count);
}

static akin_status step_drop_list(dedupe_state *self, akin_error *err) {
    akin_drop_list *list = &self->drop_list;
    if (self->window && akin_drop_list_absorb(list, self->window)) {
        akin_read_request_pause(&self->read_request);
        return AKIN_OK;
    }
    /* Every window ends in a part, so that an unread answer stops the work. */
    if (self->window || akin_drop_list_has_next(list) ||
        self->read_request.slot_list.list.count == 0) {
        self->window = NULL;
        list_dropped(self);
        return AKIN_OK;
    }
    akin_executor_restart(self->executor);
    AKIN_TRY(akin_drop_list_plan(list, err));
    akin_executor_next(self->executor);
    return AKIN_OK;
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    dedupe_state *self = read_request->request->state;
    if (self->wants_drop_list)
        return step_drop_list(self, err);
    if (self->window && self->wants_clusters)
        join_pairs(self);
    else if (self->window)
        send_pairs(self, cut_pairs(self, AKIN_PART_ROWS));
    else if (!self->has_all_pairs)
        akin_executor_next(self->executor);
    else if (akin_clusters_chain(&self->clusters))
        akin_read_request_pause(read_request);
    else
        list_clusters(self);
    return AKIN_OK;
}

static void found(void *context, const akin_window *window, const akin_error *error) {
    dedupe_state *self = context;
    if (!akin_read_request_continues(&self->read_request, error))
        return;
    self->window = window;
    self->query = 0;
    akin_read_request_step(&self->read_request);
}

static akin_status read_keys(akin_read_request *read_request, akin_error *err) {
    dedupe_state *self = read_request->request->state;
    const akin_request *request = read_request->request;
    self->params.options = request->arguments.query;
    AKIN_TRY(akin_get_weights(request, read_request->snapshot.collection,
                              self->params.queries.weights, err));
    self->wants_clusters = request->arguments.clusters;
    self->wants_drop_list = request->arguments.drop_list;
    if (self->wants_clusters && self->wants_drop_list)
        return akin_fail(err, AKIN_INVALID, "ask for either \"clusters\" or \"drop_list\"");
    read_request->slot_list.order = self->wants_drop_list ? AKIN_BY_ORDINAL : AKIN_BY_SLOT;
    return AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    dedupe_state *self = read_request->request->state;
    akin_search_params *params = &self->params;
    params->snapshot = read_request->snapshot;
    params->rows = read_request->rows;
    params->queries.stored = read_request->slot_list.list;
    params->queries.count = read_request->slot_list.list.count;
    params->options.k = AKIN_ALL;
    params->in_background = params->finds_copies = true;
    params->later_slots_only = !self->wants_drop_list;
    size_t bytes = sizeof *self->part + akin_executor_bytes(params) +
                   (self->wants_drop_list ? akin_drop_list_bytes(read_request->rows) : 0) +
                   (self->wants_clusters ? akin_clusters_bytes(params->queries.count) : 0);
    AKIN_TRY(akin_request_reserve(read_request->request, bytes, err));
    self->part = malloc(sizeof *self->part);
    if (!self->part)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for pairs");
    if (self->wants_clusters)
        AKIN_TRY(akin_clusters_init(&self->clusters, &read_request->slot_list, err));
    if (self->wants_drop_list)
        AKIN_TRY(akin_drop_list_init(&self->drop_list, &read_request->slot_list, params, err));
    return akin_executor_new(params, &read_request->request->requester, found, self,
                             &self->executor, err);
}

static void destroy(akin_read_request *read_request) {
    dedupe_state *self = read_request->request->state;
    akin_executor_free(self->executor);
    akin_clusters_destroy(&self->clusters);
    akin_drop_list_destroy(&self->drop_list);
    free(self->part);
}

const akin_handler akin_dedupe_handler = AKIN_READ_HANDLER(
    dedupe_state, .read = read_keys, .begin = begin, .step = step, .destroy = destroy);
