#include "client/lib/stream.h"

#include "client/lib/arguments.h"
#include "client/lib/columns.h"
#include "client/lib/connection.h"
#include "client/lib/hits.h"
#include "protocol/common.h"

#include <stdlib.h>

typedef struct {
    akin__columns columns;
    const char **strings;
} id_list;

typedef struct part {
    struct part *next;
    akin_records *records; /* An export's part has only these. */
    akin_part shown;
    akin_hits *hits;
    id_list ids, others;
    akin__array numbers; /* A part has at most one tensor beside its ids and hits. */
} part;

struct akin_stream {
    akin_client *client; /* The client may have been closed once the call is done. */
    akin__call call;
    bool is_export;
    part *first, *last; /* Parts that have come, but not been taken. */
    part *taken;        /* The part that the user holds, if any. */
};

static akin_status read_ids(const msgpack_object *reply, const char *key, id_list *list,
                            akin_ids *out, akin_error *err) {
    AKIN_TRY(akin__columns_add_ids(&list->columns, reply, key, NULL, err));
    size_t count = list->columns.count;
    if (akin__columns_string_id(&list->columns, 0)) {
        list->strings = calloc(count + 1, sizeof *list->strings);
        if (!list->strings)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for ids");
        for (size_t i = 0; i < count; i++)
            list->strings[i] = akin__columns_string_id(&list->columns, i);
    }
    *out = (akin_ids){count, (const void *)list->columns.integers.data, list->strings};
    return AKIN_OK;
}

static akin_status read_numbers(part *self, const msgpack_object *reply, const char *key,
                                akin_type type, akin_matrix *out, akin_error *err) {
    akin_tensor tensor;
    AKIN_TRY(akin__read_tensor(reply, key, type, NULL, &tensor, err));
    AKIN_TRY(akin__array_add(&self->numbers, tensor.data, tensor.bytes, err));
    *out = (akin_matrix){type, tensor.rows, tensor.dim, self->numbers.data};
    return AKIN_OK;
}

static akin_status check_lengths(bool agree, akin_error *err) {
    return agree ? AKIN_OK : akin_fail(err, AKIN_PROTOCOL, "its lists have different lengths");
}

static akin_status read_hits(part *self, const msgpack_object *reply, akin_error *err) {
    AKIN_TRY(akin__hits_of_part(reply, &self->hits, err));
    self->shown.hits = self->hits;
    if (!akin_find(reply, "query_ids"))
        return AKIN_OK;
    AKIN_TRY(read_ids(reply, "query_ids", &self->ids, &self->shown.ids, err));
    return check_lengths(self->shown.ids.count == akin_hits_queries(self->hits), err);
}

static akin_status read_pairs(part *self, const msgpack_object *reply, akin_error *err) {
    akin_part *shown = &self->shown;
    akin_matrix scores;
    AKIN_TRY(read_ids(reply, "a", &self->ids, &shown->ids, err));
    AKIN_TRY(read_ids(reply, "b", &self->others, &shown->others, err));
    AKIN_TRY(read_numbers(self, reply, "scores", AKIN_F32, &scores, err));
    shown->scores = scores.data;
    return check_lengths(shown->ids.count == shown->others.count &&
                             shown->ids.count == scores.rows * scores.dim,
                         err);
}

static akin_status read_clusters(part *self, const msgpack_object *reply, akin_error *err) {
    akin_matrix clusters;
    AKIN_TRY(read_ids(reply, "ids", &self->ids, &self->shown.ids, err));
    AKIN_TRY(read_numbers(self, reply, "clusters", AKIN_I64, &clusters, err));
    self->shown.clusters = clusters.data;
    return check_lengths(self->shown.ids.count == clusters.rows * clusters.dim, err);
}

static akin_status read_contents(part *self, const msgpack_object *reply, akin_error *err) {
    akin_part *shown = &self->shown;
    if (akin_find(reply, "counts"))
        return read_hits(self, reply, err);
    if (akin_find(reply, "a"))
        return read_pairs(self, reply, err);
    if (akin_find(reply, "clusters"))
        return read_clusters(self, reply, err);
    if (akin_find(reply, "column_ids"))
        return read_ids(reply, "column_ids", &self->ids, &shown->ids, err);
    if (akin_find(reply, "vectors"))
        return read_numbers(self, reply, "vectors", AKIN_F32, &shown->vectors, err);
    const char *key = akin_find(reply, "attention") ? "attention" : "scores";
    return read_numbers(self, reply, key, AKIN_F32, &shown->values, err);
}

static akin_status parse(part *self, const msgpack_object *reply, akin_error *err) {
    akin_part *shown = &self->shown;
    shown->size = sizeof *shown;
    const struct {
        const char *key;
        uint64_t *value;
    } counts[] = {{"first", &shown->first},     {"done", &shown->done},
                  {"total", &shown->total},     {"first_column", &shown->first_column},
                  {"columns", &shown->columns}, {"steps", &shown->steps}};
    for (size_t i = 0; i < AKIN_COUNT(counts); i++)
        AKIN_TRY(akin_get_uint(reply, counts[i].key, 0, UINT64_MAX, counts[i].value, err));
    bool settled = false;
    AKIN_TRY(akin_get_bool(reply, "settled", &settled, err));
    shown->settled = settled;
    return read_contents(self, reply, err);
}

static void discard(part *self) {
    if (!self)
        return;
    akin_records_free(self->records);
    akin_hits_free(self->hits);
    akin__columns_free(&self->ids.columns);
    akin__columns_free(&self->others.columns);
    free(self->ids.strings);
    free(self->others.strings);
    free(self->numbers.data);
    free(self);
}

static akin_status read_part(void *context, const msgpack_object *reply, akin_error *err) {
    akin_stream *stream = context;
    part *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a part of an answer");
    akin_status status =
        stream->is_export ? akin__records_add(&self->records, reply, err) : parse(self, reply, err);
    if (status != AKIN_OK) {
        discard(self);
        return status;
    }
    *(stream->first ? &stream->last->next : &stream->first) = self;
    stream->last = self;
    return AKIN_OK;
}

static akin_status wait_for_a_part(akin_stream *stream, akin_error *err) {
    if (!stream->call.done)
        akin__notice_fork(stream->client);
    while (!stream->first && !stream->call.done)
        akin__receive(stream->client, true);
    return stream->first ? AKIN_OK : akin__propagate(&stream->call.outcome, err);
}

static akin_status start(akin_client *client, akin__call call, bool is_export, akin_stream **out,
                         akin_error *err) {
    akin_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        akin__end_call(client, &call);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a request");
    }
    call.read = read_part;
    call.context = stream;
    *stream = (akin_stream){client, call, .is_export = is_export};
    akin_status status = akin__send(client, &stream->call, err);
    if (status == AKIN_OK)
        status = wait_for_a_part(stream, err);
    if (status == AKIN_OK)
        *out = stream;
    else
        akin_stream_free(stream);
    return status;
}

akin_status akin__stream_open(akin_client *client, const akin__call *call, akin_stream **out,
                              akin_error *err) {
    return start(client, *call, false, out, err);
}

akin_status akin__export_open(akin_client *client, const akin__call *call, akin_export **out,
                              akin_error *err) {
    akin_stream *stream;
    AKIN_TRY(start(client, *call, true, &stream, err));
    *out = (akin_export *)stream;
    return AKIN_OK;
}

akin_status akin_stream_next(akin_stream *stream, const akin_part **out, akin_error *err) {
    AKIN__REQUIRE(stream);
    AKIN__REQUIRE(out);
    discard(stream->taken);
    stream->taken = NULL;
    AKIN_TRY(wait_for_a_part(stream, err));
    stream->taken = stream->first;
    stream->first = stream->taken ? stream->taken->next : NULL;
    *out = stream->taken ? &stream->taken->shown : NULL;
    return AKIN_OK;
}

akin_status akin_export_next(akin_export *cursor, akin_records **out, akin_error *err) {
    akin_stream *stream = (akin_stream *)cursor;
    AKIN__REQUIRE(cursor);
    AKIN__REQUIRE(out);
    AKIN_TRY(akin_stream_next(stream, &(const akin_part *){NULL}, err));
    *out = stream->taken ? stream->taken->records : NULL;
    if (stream->taken)
        stream->taken->records = NULL;
    return AKIN_OK;
}

void akin_stream_free(akin_stream *stream) {
    if (!stream)
        return;
    discard(stream->taken);
    for (part *left; (left = stream->first); discard(left))
        stream->first = left->next;
    if (!stream->call.done)
        akin__notice_fork(stream->client);
    if (stream->call.done) {
        free(stream);
        return;
    }
    stream->call.read = NULL;
    stream->call.discard = free;
    stream->call.orphaned = true;
    akin__cancel(stream->client, stream->call.id);
}

void akin_export_free(akin_export *cursor) {
    akin_stream_free((akin_stream *)cursor);
}
