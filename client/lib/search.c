/* A search is always one request, however many queries it has, so that it sees one state. */
#include "client/lib/arguments.h"
#include "client/lib/client.h"
#include "client/lib/hits.h"
#include "client/lib/labels.h"
#include "client/lib/matrix.h"
#include "client/lib/pool.h"

#include <inttypes.h>
#include <stdlib.h>

/* What an answer has beyond this comes through the socket. */
#define MOST_REPLY_BUFFER_BYTES (32 * AKIN_MIB)

enum { DEFAULT_K = 10 };

typedef struct {
    akin__call call;
    akin_hits *hits;
} search;

static akin_status read_hits(void *context, const msgpack_object *reply, akin_error *err) {
    search *self = context;
    return akin__hits_add(self->hits, reply, self->call.output, err);
}

static void discard(void *context) {
    search *self = context;
    akin_hits_free(self->hits);
    free(self);
}

/* A reply buffer only saves time, so the search goes ahead without one. */
static void borrow_reply_buffer(akin_client *client, akin__call *call, size_t queries, size_t k) {
    size_t per_query = sizeof(int64_t) + (k ? k : DEFAULT_K) * (sizeof(int64_t) + sizeof(float));
    size_t bytes = akin_min(queries, MOST_REPLY_BUFFER_BYTES / per_query) * per_query;
    if (bytes > AKIN__INLINE_BYTES)
        akin__pool_borrow(client, bytes, &call->output, NULL);
}

static akin_status put_own_filters(akin_writer *request, const akin_filter *const *filters,
                                   size_t queries, akin_error *err) {
    akin_error flaw;
    akin_open_array(request, "filters");
    for (size_t i = 0; i < queries; i++) {
        akin_open_map(request, NULL);
        if (akin__put_filter(request, filters[i], &flaw) != AKIN_OK)
            return akin_fail(err, flaw.status, "query %zu: %s", i, flaw.message);
        akin_close_container(request);
    }
    akin_close_container(request);
    return AKIN_OK;
}

static akin_status put_options(akin_writer *request, const akin_search_options *options,
                               size_t queries, akin_error *err) {
    if (options->k)
        akin_put_uint(request, "k", options->k);
    if (options->flags & AKIN_WITH_ATTRIBUTES && !options->keys)
        akin_put_bool(request, "attributes", true);
    AKIN_TRY(akin__put_keys(request, options->keys, err));
    AKIN_TRY(akin__put_ids(request, "ids", options->query_ids, err));
    AKIN_TRY(akin__put_utf8(request, "group_by", options->group_by, err));
    AKIN_TRY(akin__put_filter(request, options->filter, err));
    return options->filters ? put_own_filters(request, options->filters, queries, err) : AKIN_OK;
}

static akin_status send_request(akin_client *client, search *self, const char *name,
                                const akin_matrix *queries, const akin_search_options *options,
                                akin_error *err) {
    akin__call *call = &self->call;
    size_t count = akin_hits_queries(self->hits);
    akin__staged staged;
    if (queries)
        AKIN_TRY(akin__stage(client, call, queries, &staged, err));
    borrow_reply_buffer(client, call, count, options->k);

    akin_writer *request = akin__request(client, call, "search");
    akin_put_text(request, "name", name);
    if (call->output) {
        akin_open_map(request, "reply_buffer");
        akin_put_uint(request, "buffer", call->output->number);
        akin_put_uint(request, "offset", 0);
        akin_put_uint(request, "size", call->output->size);
        akin_close_container(request);
    }
    if (queries)
        akin__put_staged(request, "queries", &staged);
    return akin__send_built(client, call, put_options(request, options, count, err), err);
}

/* Whatever the outcome, self->hits is the caller's to free. */
static akin_status start(akin_client *client, search *self, const char *name,
                         const akin_matrix *queries, const akin_search_options *given,
                         akin_error *err) {
    akin_search_options options;
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_search_options, given, &options, err));
    AKIN_TRY(akin__check_flags(options.flags, AKIN_WITH_ATTRIBUTES, err));
    if (!queries == !options.query_ids)
        return akin_fail(err, AKIN_INVALID,
                         "either `queries` or `query_ids` must be NULL, and not both");
    AKIN_TRY(options.query_ids ? akin__check_ids(options.query_ids, err)
                               : akin__check_matrix(queries, err));
    if (options.k > AKIN_MAX_K)
        return akin_fail(err, AKIN_INVALID, "k is %zu, but must be from 1 to %d", options.k,
                         AKIN_MAX_K);
    AKIN_TRY(akin__enter(client, err));

    size_t count = options.query_ids ? options.query_ids->count : queries->rows;
    self->call.read = read_hits;
    self->call.context = self;
    self->hits = akin__hits_new(count);
    if (!self->hits)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the hits of %zu queries", count);
    return send_request(client, self, name, queries, &options, err);
}

static akin_status conclude(akin_client *client, search *self, akin_hits **out, akin_error *err) {
    akin_status status = akin__wait(client, &self->call, err);
    akin__pool_trim(client);
    AKIN_TRY(status);
    *out = self->hits;
    self->hits = NULL;
    return AKIN_OK;
}

static akin_status search_once(akin_client *client, const char *name, const akin_matrix *queries,
                               const akin_search_options *options, akin_hits **out,
                               akin_error *err) {
    AKIN__REQUIRE(out);
    search self = {0};
    akin_status status = start(client, &self, name, queries, options, err);
    if (status == AKIN_OK)
        status = conclude(client, &self, out, err);
    akin_hits_free(self.hits);
    return status;
}

akin_status akin_search(akin_client *client, const char *name, const akin_matrix *queries,
                        const akin_search_options *options, akin_hits **out, akin_error *err) {
    AKIN__RETURN_REPEATED(search_once, client, name, queries, options, out);
}

akin_status akin_search_send(akin_client *client, const char *name, const akin_matrix *queries,
                             const akin_search_options *options, akin_ticket *ticket,
                             akin_error *err) {
    AKIN__REQUIRE(ticket);
    search *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
    self->call.discard = discard;
    akin_status status = start(client, self, name, queries, options, err);
    if (status == AKIN_OK)
        *ticket = self->call.id;
    else
        discard(self);
    return status;
}

static akin_status check_ticket(akin_client *client, akin_ticket ticket, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    if (akin__has_ticket(client, ticket))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "no search has the ticket %" PRIu64
                     "; a ticket is received once, by the process that sent it",
                     ticket);
}

akin_status akin_search_cancel(akin_client *client, akin_ticket ticket, akin_error *err) {
    AKIN_TRY(check_ticket(client, ticket, err));
    akin__cancel(client, ticket);
    return AKIN_OK;
}

akin_status akin_search_receive(akin_client *client, akin_ticket ticket, akin_hits **out,
                                akin_error *err) {
    AKIN__REQUIRE(out);
    AKIN_TRY(check_ticket(client, ticket, err));
    akin__call *call = akin__claim_ticket(client, ticket);
    akin_status status = conclude(client, call->context, out, err);
    discard(call->context);
    return status;
}

akin_status akin_poll(akin_client *client, akin_ticket *ready, akin_error *err) {
    AKIN__REQUIRE(client);
    AKIN__REQUIRE(ready);
    akin__notice_fork(client);
    while (!client->answered.first && akin__receive(client, false))
        continue;
    *ready = client->answered.first ? client->answered.first->id : 0;
    return AKIN_OK;
}
