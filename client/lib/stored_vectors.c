#include "client/lib/stored_vectors.h"

#include "protocol/common.h"

#include <stdio.h>
#include <stdlib.h>

static akin_status start(akin__stored_vectors *self, const msgpack_object *fields,
                         akin_error *err) {
    size_t count = fields ? akin_min(fields->via.map.size, AKIN_MAX_FIELDS) : 1;
    *self = (akin__stored_vectors){calloc(count + 1, sizeof *self->columns), 0, fields != NULL};
    if (!self->columns)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for vectors");
    for (; self->count < count; self->count++) {
        msgpack_object_str name = fields ? fields->via.map.ptr[self->count].key.via.str
                                         : (msgpack_object_str){sizeof "vectors" - 1, "vectors"};
        snprintf(self->columns[self->count].name, AKIN_FIELD_NAME_BYTES, "%.*s", (int)name.size,
                 name.ptr);
    }
    return AKIN_OK;
}

static akin_status add_values(akin__vector_column *to, const msgpack_object *map, size_t rows,
                              akin_error *err) {
    akin_matrix *shape = &to->shape;
    akin_tensor vectors = {0};
    AKIN_TRY(akin_get_tensor(map, to->name, &vectors, err));
    if (!vectors.data || !vectors.dim || shape->rows + vectors.rows != rows ||
        (shape->dim && (shape->dim != vectors.dim || shape->type != vectors.type)))
        return akin_fail(err, AKIN_PROTOCOL, "its ids and vectors disagree");
    AKIN_TRY(akin__array_add(&to->values, vectors.data, vectors.bytes, err));
    *shape = (akin_matrix){vectors.type, rows, vectors.dim, to->values.data};
    return AKIN_OK;
}

static akin_status add_presence(akin__vector_column *to, const msgpack_object *fields,
                                akin_error *err) {
    const msgpack_object *present = akin_find(akin_find(fields, to->name), "present");
    if (!present || present->type != MSGPACK_OBJECT_BIN ||
        to->present.size + present->via.bin.size != to->shape.rows)
        return akin_fail(err, AKIN_PROTOCOL, "it does not say which rows have a field");
    return akin__array_add(&to->present, present->via.bin.ptr, present->via.bin.size, err);
}

akin_status akin__stored_vectors_add(akin__stored_vectors *stored, const msgpack_object *part,
                                     size_t rows, akin_error *err) {
    const msgpack_object *fields = NULL;
    AKIN_TRY(akin_get_map(part, "fields", &fields, err));
    if (!stored->columns && (fields || akin_find(part, "vectors")))
        AKIN_TRY(start(stored, fields, err));
    if (stored->has_fields != (fields != NULL))
        return akin_fail(err, AKIN_PROTOCOL, "only some of its parts have fields");
    for (size_t i = 0; stored->columns && i < stored->count; i++) {
        AKIN_TRY(add_values(&stored->columns[i], fields ? fields : part, rows, err));
        if (fields)
            AKIN_TRY(add_presence(&stored->columns[i], fields, err));
    }
    return AKIN_OK;
}

static akin_matrix rows_of(const akin__vector_column *column, size_t first, size_t rows) {
    akin_matrix all = column->shape;
    return (akin_matrix){all.type, rows, all.dim,
                         column->values.data + first * all.dim * akin_type_size(all.type)};
}

akin_matrix akin__stored_matrix(const akin__stored_vectors *stored, size_t first, size_t rows) {
    return stored->count && !stored->has_fields ? rows_of(stored->columns, first, rows)
                                                : (akin_matrix){0};
}

akin_field_vectors akin__stored_field(const akin__stored_vectors *stored, size_t index,
                                      size_t first, size_t rows) {
    if (!stored->has_fields || index >= stored->count)
        return (akin_field_vectors){0};
    const akin__vector_column *column = &stored->columns[index];
    return (akin_field_vectors){column->name, rows_of(column, first, rows),
                                (const uint8_t *)column->present.data + first};
}

void akin__stored_vectors_free(akin__stored_vectors *stored) {
    for (size_t i = 0; i < stored->count; i++) {
        free(stored->columns[i].values.data);
        free(stored->columns[i].present.data);
    }
    free(stored->columns);
}
