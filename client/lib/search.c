/* A search is always one request, however many queries it has, so that it sees one state. */
#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/connection.h"
#include "client/lib/hits.h"
#include "client/lib/search_request.h"
#include "protocol/query_options.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* Whatever the outcome, self->hits is the caller's to free. */
static akin_status start(akin_client *client, search *self, const char *name,
                         const akin_matrix *queries, const akin_search_options *options,
                         akin_error *err) {
    akin__search_request search_request;
    AKIN_TRY(akin__search_of(name, queries, options, &search_request, err));
    bool is_chain = akin__vectors_is_chain(&search_request.vectors);
    AKIN_TRY((is_chain ? akin__enter_to_write : akin__enter)(client, err));
    self->call.read = read_hits;
    self->call.context = self;
    AKIN_TRY(akin__hits_new(is_chain ? SIZE_MAX : search_request.queries, &self->hits, err));
    size_t k = search_request.options.k ? search_request.options.k : AKIN_DEFAULT_K;
    size_t per_query = sizeof(int64_t) + k * (sizeof(int64_t) + sizeof(float));
    AKIN_TRY(akin__build_search_request(client, &self->call, &search_request,
                                        search_request.queries * per_query, err));
    return akin__send(client, &self->call, err);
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
    akin_search_options own;
    AKIN_TRY(AKIN__READ_STRUCT(akin_search_options, options, &own, err));
    if (own.chain)
        return search_once(client, name, queries, options, out, err);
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
    if (akin__find_ticket(client, ticket))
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
    akin__call *call = akin__find_ticket(client, ticket);
    akin__claim_ticket(client, call);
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
