/* The rows that a get or an export returns. */
#include "client/lib/call.h"
#include "client/lib/stored_vectors.h"
#include "client/lib/value.h"

#include <stdlib.h>

struct akin_records {
    akin__columns columns;
    akin__stored_vectors vectors;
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

akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err) {
    if (!*records)
        AKIN_TRY(start(records, part, err));
    AKIN_TRY(akin__columns_add(&(*records)->columns, part, NULL, err));
    return akin__stored_vectors_add(&(*records)->vectors, part, (*records)->columns.count, err);
}

size_t akin_records_count(const akin_records *records) {
    return records ? records->columns.count : 0;
}

akin_matrix akin_records_vectors(const akin_records *records) {
    return records ? akin__stored_matrix(&records->vectors, 0, records->columns.count)
                   : (akin_matrix){0};
}

akin_field_vectors akin_records_field(const akin_records *records, size_t index) {
    return records ? akin__stored_field(&records->vectors, index, 0, records->columns.count)
                   : (akin_field_vectors){0};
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
    akin__stored_vectors_free(&records->vectors);
    free(records);
}
