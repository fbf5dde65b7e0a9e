/* get, count and export. */
#include "client/lib/arguments.h"
#include "client/lib/client.h"
#include "client/lib/labels.h"
#include "client/lib/records.h"

#include <stdlib.h>

static akin_status put_options(akin_writer *request, const akin_read_options *given,
                               akin_error *err) {
    akin_read_options options;
    AKIN_TRY(AKIN__READ_STRUCT(akin_read_options, given, &options, err));
    AKIN_TRY(akin__check_flags(
        options.flags, AKIN_WITH_ATTRIBUTES | AKIN_WITHOUT_ATTRIBUTES | AKIN_WITHOUT_VECTORS, err));
    if (options.flags & AKIN_WITHOUT_VECTORS)
        akin_put_bool(request, "vectors", false);
    if (!(options.flags & AKIN_WITHOUT_ATTRIBUTES))
        return akin__put_keys(request, options.keys, err);
    akin_put_bool(request, "attributes", false);
    return AKIN_OK;
}

static akin_status begin_request(akin_client *client, akin__call *call, const char *op,
                                 const char *name, akin_writer **out, akin_error *err) {
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__enter(client, err));
    *out = akin__request(client, call, op);
    akin_put_text(*out, "name", name);
    return AKIN_OK;
}

static akin_status read_records(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__records_add(context, reply, err);
}

static akin_status get_once(akin_client *client, const char *name, const akin_ids *ids,
                            const akin_read_options *options, akin_records **out, akin_error *err) {
    akin_records *records = NULL;
    akin__call call = {.read = read_records, .context = &records};
    akin_writer *request;
    AKIN__REQUIRE(ids);
    AKIN__REQUIRE(out);
    AKIN_TRY(begin_request(client, &call, "get", name, &request, err));
    AKIN_TRY(akin__put_ids(request, "ids", ids, err));
    AKIN_TRY(put_options(request, options, err));
    akin_status status = akin__ask(client, &call, err);
    if (status == AKIN_OK)
        *out = records;
    else
        akin_records_free(records);
    return status;
}

akin_status akin_get(akin_client *client, const char *name, const akin_ids *ids,
                     const akin_read_options *options, akin_records **out, akin_error *err) {
    AKIN__RETURN_REPEATED(get_once, client, name, ids, options, out);
}

static akin_status read_count(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__need_uint(reply, "count", context, err);
}

static akin_status count_once(akin_client *client, const char *name, const akin_filter *filter,
                              uint64_t *out, akin_error *err) {
    uint64_t count = 0;
    akin__call call = {.read = read_count, .context = &count};
    akin_writer *request;
    AKIN__REQUIRE(out);
    AKIN_TRY(begin_request(client, &call, "count", name, &request, err));
    AKIN_TRY(akin__put_filter(request, filter, err));
    AKIN_TRY(akin__ask(client, &call, err));
    *out = count;
    return AKIN_OK;
}

akin_status akin_count(akin_client *client, const char *name, const akin_filter *filter,
                       uint64_t *out, akin_error *err) {
    AKIN__RETURN_REPEATED(count_once, client, name, filter, out);
}

struct akin_export {
    akin_client *client; /* It may have been closed once the call is done. */
    akin__call call;
    akin_records *first, *last; /* Parts that have come, but not been taken. */
};

static akin_status read_part(void *context, const msgpack_object *reply, akin_error *err) {
    akin_export *self = context;
    akin_records *part = NULL;
    akin_status status = akin__records_add(&part, reply, err);
    if (status != AKIN_OK) {
        akin_records_free(part);
        return status;
    }
    *(self->first ? &self->last->next : &self->first) = part;
    self->last = part;
    return AKIN_OK;
}

static akin_status ask_for_export(akin_export *self, const char *name, const akin_filter *filter,
                                  const akin_read_options *options, akin_error *err) {
    akin_writer *request;
    AKIN_TRY(begin_request(self->client, &self->call, "export", name, &request, err));
    AKIN_TRY(akin__put_filter(request, filter, err));
    AKIN_TRY(put_options(request, options, err));
    return akin__send(self->client, &self->call, err);
}

static akin_status wait_for_a_part(akin_export *self, akin_error *err) {
    if (!self->call.done)
        akin__notice_fork(self->client);
    while (!self->first && !self->call.done)
        akin__receive(self->client, true);
    return self->first ? AKIN_OK : akin__pass_on(&self->call.outcome, err);
}

static akin_status export_once(akin_client *client, const char *name, const akin_filter *filter,
                               const akin_read_options *options, akin_export **out,
                               akin_error *err) {
    AKIN__REQUIRE(out);
    akin_export *self = malloc(sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for an export");
    *self = (akin_export){client, {.read = read_part, .context = self}, NULL, NULL};
    akin_status status = ask_for_export(self, name, filter, options, err);
    if (status == AKIN_OK)
        status = wait_for_a_part(self, err);
    if (status == AKIN_OK)
        *out = self;
    else
        free(self);
    return status;
}

akin_status akin_export_begin(akin_client *client, const char *name, const akin_filter *filter,
                              const akin_read_options *options, akin_export **out,
                              akin_error *err) {
    AKIN__RETURN_REPEATED(export_once, client, name, filter, options, out);
}

akin_status akin_export_next(akin_export *cursor, akin_records **out, akin_error *err) {
    AKIN__REQUIRE(cursor);
    AKIN__REQUIRE(out);
    AKIN_TRY(wait_for_a_part(cursor, err));
    *out = cursor->first;
    if (cursor->first)
        cursor->first = cursor->first->next;
    return AKIN_OK;
}

void akin_export_free(akin_export *cursor) {
    if (!cursor)
        return;
    for (akin_records *part; (part = cursor->first); akin_records_free(part))
        cursor->first = part->next;
    if (!cursor->call.done)
        akin__notice_fork(cursor->client);
    if (cursor->call.done) {
        free(cursor);
        return;
    }
    cursor->call.read = NULL;
    cursor->call.discard = free;
    cursor->call.orphaned = true;
    akin__cancel(cursor->client, cursor->call.id);
}
