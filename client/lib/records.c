/* The rows that a get or an export returns. */
#include "client/lib/call.h"
#include "client/lib/columns.h"
#include "client/lib/value.h"

#include <stdlib.h>

typedef struct {
    akin_matrix shape;
    akin__array values, present;
} vector_column;

struct akin_records {
    akin__columns columns;
    vector_column vectors, fields[AKIN_MAX_FIELDS];
    uint64_t total;
    akin_value *collection;
};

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

/* Appends the vectors under `key`, after which there must be `rows` of them. */
static akin_status add_vectors(vector_column *to, const msgpack_object *map, const char *key,
                               size_t rows, akin_error *err) {
    akin_matrix *shape = &to->shape;
    akin_tensor vectors = {0};
    if (!shape->dim && !akin_find(map, key))
        return AKIN_OK;
    AKIN_TRY(akin_get_tensor(map, key, &vectors, err));
    if (!vectors.data || !vectors.dim || shape->rows + vectors.rows != rows ||
        (shape->dim && (shape->dim != vectors.dim || shape->type != vectors.type)))
        return akin_fail(err, AKIN_PROTOCOL, "its ids and vectors disagree");
    AKIN_TRY(akin__array_add(&to->values, vectors.data, vectors.bytes, err));
    *shape = (akin_matrix){vectors.type, rows, vectors.dim, to->values.data};
    return AKIN_OK;
}

static const char *field_name(const akin_records *records, size_t index) {
    const akin_value *field = akin_value_at(akin_value_get(records->collection, "fields"), index);
    return field ? akin_value_text(akin_value_get(field, "name")) : NULL;
}

static akin_status add_fields(akin_records *records, const msgpack_object *part, akin_error *err) {
    static const msgpack_object none = {.type = MSGPACK_OBJECT_MAP};
    const msgpack_object *fields = &none;
    AKIN_TRY(akin_get_map(part, "fields", &fields, err));
    for (size_t i = 0; i < AKIN_MAX_FIELDS && field_name(records, i); i++) {
        vector_column *to = &records->fields[i];
        AKIN_TRY(add_vectors(to, fields, field_name(records, i), records->columns.count, err));
        if (!to->shape.dim)
            continue;
        const msgpack_object *present =
            akin_find(akin_find(fields, field_name(records, i)), "present");
        if (!present || present->type != MSGPACK_OBJECT_BIN ||
            to->present.size + present->via.bin.size != to->shape.rows)
            return akin_fail(err, AKIN_PROTOCOL, "it does not say which rows have a field");
        AKIN_TRY(akin__array_add(&to->present, present->via.bin.ptr, present->via.bin.size, err));
    }
    return AKIN_OK;
}

akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err) {
    if (!*records)
        AKIN_TRY(start(records, part, err));
    AKIN_TRY(akin__columns_add(&(*records)->columns, part, NULL, err));
    AKIN_TRY(add_fields(*records, part, err));
    return add_vectors(&(*records)->vectors, part, "vectors", (*records)->columns.count, err);
}

size_t akin_records_count(const akin_records *records) {
    return records ? records->columns.count : 0;
}

akin_matrix akin_records_vectors(const akin_records *records) {
    return records ? records->vectors.shape : (akin_matrix){0};
}

akin_field_vectors akin_records_field(const akin_records *records, size_t index) {
    if (!records || index >= AKIN_MAX_FIELDS || !records->fields[index].shape.dim)
        return (akin_field_vectors){0};
    const vector_column *field = &records->fields[index];
    return (akin_field_vectors){field_name(records, index), field->shape,
                                (const uint8_t *)field->present.data};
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
    free(records->vectors.values.data);
    for (size_t i = 0; i < AKIN_MAX_FIELDS; i++) {
        free(records->fields[i].values.data);
        free(records->fields[i].present.data);
    }
    free(records);
}
