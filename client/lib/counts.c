/* The calls that count rows: in all, or by the values of an attribute. */
#include "client/lib/arguments.h"
#include "client/lib/columns.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"

#include <stdlib.h>

static akin_status read_count(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__need_uint(reply, "count", context, err);
}

static akin_status count_once(akin_client *client, const char *name, const akin_filter *filter,
                              uint64_t *out, akin_error *err) {
    uint64_t count = 0;
    akin__call call = {.read = read_count, .context = &count};
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin__put_filter(akin__request_about(client, &call, "count", name), filter);
    AKIN_TRY(akin__round_trip(client, &call, err));
    *out = count;
    return AKIN_OK;
}

akin_status akin_count(akin_client *client, const char *name, const akin_filter *filter,
                       uint64_t *out, akin_error *err) {
    AKIN__RETURN_REPEATED(count_once, client, name, filter, out);
}

struct akin_counts {
    size_t size;
    akin__values values, rows;
};

static akin_status read_counts(void *context, const msgpack_object *part, akin_error *err) {
    akin_counts *self = context;
    const msgpack_object *values = akin_find(part, "values");
    if (!values || values->type != MSGPACK_OBJECT_ARRAY || !akin_find(part, "counts"))
        return akin_fail(err, AKIN_PROTOCOL, "it lacks the values or their counts");
    self->size += values->via.array.size;
    AKIN_TRY(akin__values_add(&self->values, part, "values", values->via.array.size, err));
    return akin__values_add(&self->rows, part, "counts", values->via.array.size, err);
}

static akin_status count_by_once(akin_client *client, const char *name, const char *by,
                                 const akin_filter *filter, size_t limit, akin_counts **out,
                                 akin_error *err) {
    AKIN__REQUIRE(by);
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin__call call = {.read = read_counts, .context = calloc(1, sizeof **out)};
    akin_counts *counts = call.context;
    if (!counts)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for counts");
    akin_writer *request = akin__request_about(client, &call, "count_by", name);
    akin__put_utf8(request, "by", by);
    akin__put_filter(request, filter);
    if (limit)
        akin_put_uint(request, "limit", limit);
    akin_status status = akin__round_trip(client, &call, err);
    if (status == AKIN_OK)
        *out = counts;
    else
        akin_counts_free(counts);
    return status;
}

akin_status akin_count_by(akin_client *client, const char *name, const char *by,
                          const akin_filter *filter, size_t limit, akin_counts **out,
                          akin_error *err) {
    AKIN__RETURN_REPEATED(count_by_once, client, name, by, filter, limit, out);
}

size_t akin_counts_size(const akin_counts *counts) {
    return counts ? counts->size : 0;
}

const akin_value *akin_counts_value(const akin_counts *counts, size_t index) {
    return counts ? akin__values_at(&counts->values, index) : NULL;
}

uint64_t akin_counts_rows(const akin_counts *counts, size_t index) {
    return counts ? (uint64_t)akin_value_int(akin__values_at(&counts->rows, index)) : 0;
}

void akin_counts_free(akin_counts *counts) {
    if (!counts)
        return;
    akin__values_free(&counts->values);
    akin__values_free(&counts->rows);
    free(counts);
}
