#include "client/lib/records.h"

#include "client/lib/call.h"
#include "client/lib/value.h"

#include <stdlib.h>

static akin_status start(akin_records **out, const msgpack_object *part, akin_error *err) {
    const msgpack_object *collection = NULL;
    AKIN_TRY(akin_get_map(part, "collection", &collection, err));
    if (!collection)
        return akin_fail(err, AKIN_PROTOCOL, "the key \"collection\" is missing");
    akin_records *records = *out = calloc(1, sizeof *records);
    if (records)
        records->collection = akin__value_new(collection, NULL);
    if (!records || !records->collection)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for rows");
    return akin__need_uint(part, "total", &records->total, err);
}

static akin_status add_vectors(akin_records *records, const msgpack_object *part, akin_error *err) {
    akin_matrix *shape = &records->shape;
    akin_tensor vectors = {0};
    if (!shape->dim && !akin_find(part, "vectors"))
        return AKIN_OK;
    AKIN_TRY(akin_get_tensor(part, "vectors", &vectors, err));
    if (!vectors.data || !vectors.dim || shape->rows + vectors.rows != records->columns.count ||
        (shape->dim && (shape->dim != vectors.dim || shape->type != vectors.type)))
        return akin_fail(err, AKIN_PROTOCOL, "its ids and vectors disagree");
    AKIN_TRY(akin__array_add(&records->vectors, vectors.data, vectors.bytes, err));
    *shape =
        (akin_matrix){vectors.type, records->columns.count, vectors.dim, records->vectors.data};
    return AKIN_OK;
}

akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err) {
    if (!*records)
        AKIN_TRY(start(records, part, err));
    AKIN_TRY(akin__columns_add(&(*records)->columns, part, NULL, err));
    return add_vectors(*records, part, err);
}

size_t akin_records_count(const akin_records *records) {
    return records ? records->columns.count : 0;
}

akin_matrix akin_records_vectors(const akin_records *records) {
    return records ? records->shape : (akin_matrix){0};
}

const int64_t *akin_records_ids(const akin_records *records) {
    return records ? (const void *)records->columns.integers.data : NULL;
}

const char *akin_records_string_id(const akin_records *records, size_t row) {
    return records ? akin__columns_string_id(&records->columns, row) : NULL;
}

const akin_value *akin_records_attributes(const akin_records *records, size_t row) {
    return records ? akin__values_at(&records->columns.attributes, row) : NULL;
}

uint64_t akin_records_total(const akin_records *records) {
    return records ? records->total : 0;
}

const akin_value *akin_records_collection(const akin_records *records) {
    return records ? records->collection : NULL;
}

void akin_records_free(akin_records *records) {
    if (!records)
        return;
    akin__columns_free(&records->columns);
    akin_value_free(records->collection);
    free(records->vectors.data);
    free(records);
}
