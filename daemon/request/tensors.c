#include "daemon/request/tensors.h"

#include "daemon/request/arguments.h"

#include <inttypes.h>
#include <stdio.h>

akin_status akin_get_range(const akin_request *request, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, akin_shared **out, akin_error *err) {
    akin_shared *shared = akin_handles_find(&request->session->buffers, buffer);
    if (!shared)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no buffer %" PRIu64 " on this connection; attach it first", buffer);
    if (offset > shared->size || bytes > shared->size - offset)
        return akin_fail(err, AKIN_INVALID,
                         "%" PRIu64 " bytes at offset %" PRIu64 " do not fit in buffer %" PRIu64
                         ", which has %zu",
                         bytes, offset, buffer, shared->size);
    *out = shared;
    return AKIN_OK;
}

_Static_assert(AKIN_MAX_CHAIN_INPUTS <= AKIN_MAX_FIELDS, "a request has room to hold them");

akin_status akin_read_input(akin_request *request, const msgpack_object *map, const char *what,
                            const akin_key *more_keys, akin_input *out, akin_shape *shape,
                            akin_error *err) {
    akin_tensor tensor;
    if (map->type == MSGPACK_OBJECT_MAP)
        AKIN_TRY(akin_check_keys(map, what, akin_tensor_keys, more_keys, err));
    AKIN_TRY(shape ? akin_read_shaped_tensor(map, what, &tensor, shape, err)
                   : akin_read_tensor(map, what, &tensor, err));
    *out = (akin_input){tensor.type, tensor.rows, tensor.dim, akin_on_host(tensor.data)};
    if (tensor.data)
        return AKIN_OK;
    akin_shared *shared;
    AKIN_TRY(akin_get_range(request, tensor.buffer, tensor.offset, tensor.bytes, &shared, err));
    shared->references++;
    request->held[request->held_count++] = shared;
    out->values = akin_buffer_at(shared->memory, tensor.offset);
    return AKIN_OK;
}

akin_status akin_check_vectors(const akin_input *input, const char *what, size_t most_columns,
                               akin_error *err) {
    if (input->type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID, "%s cannot be i64; send them as f32 or f64", what);
    if (input->dim < 1 || input->dim > most_columns)
        return akin_fail(err, AKIN_INVALID,
                         "the %s have %zu columns, but the dimension must be from 1 to %zu", what,
                         input->dim, most_columns);
    return AKIN_OK;
}

akin_status akin_get_input(akin_request *request, const char *key, akin_input *out,
                           akin_error *err) {
    return akin_read_input(request, akin_find(request->body, key), key, NULL, out, NULL, err);
}

akin_status akin_get_vectors(akin_request *request, const char *key, akin_input *out,
                             akin_error *err) {
    AKIN_TRY(akin_get_input(request, key, out, err));
    return akin_check_vectors(out, key, AKIN_MAX_DIM, err);
}

akin_status akin_get_vector_list(akin_request *request, const char *key, akin_vectors *out,
                                 akin_error *err) {
    const msgpack_object_array *list = &akin_find(request->body, key)->via.array;
    *out = (akin_vectors){.count = list->size};
    size_t most_columns = (size_t)(list->size == 1 ? AKIN_MAX_FIELDS : 1) * AKIN_MAX_DIM;
    for (size_t i = 0; i < list->size; i++) {
        AKIN_TRY(akin_read_input(request, &list->ptr[i], key, NULL, &out->of[i], NULL, err));
        AKIN_TRY(akin_check_vectors(&out->of[i], key, most_columns, err));
    }
    out->rows = out->of[0].rows;
    return AKIN_OK;
}

akin_status akin_get_model_inputs(akin_request *request, akin_vectors *out, akin_error *err) {
    const msgpack_object *list = request->arguments.inputs;
    if (!list || list->via.array.size < 1 || list->via.array.size > AKIN_MAX_FIELDS)
        return akin_fail(err, AKIN_INVALID, "\"inputs\" must be a list of 1 to %d tensors",
                         AKIN_MAX_FIELDS);
    AKIN_TRY(akin_get_vector_list(request, "inputs", out, err));
    for (size_t i = 1; i < out->count; i++)
        if (out->of[i].rows != out->rows)
            return akin_fail(
                err, AKIN_INVALID,
                "input %zu has %zu rows, but input 0 has %zu; they must match row for row", i,
                out->of[i].rows, out->rows);
    return AKIN_OK;
}

static akin_status read_field(akin_request *request, const msgpack_object *map, size_t field,
                              akin_vectors *out, akin_error *err) {
    static const akin_key keys[] = {{.name = "present"}, {.name = "keep"}, {0}};
    akin_input *input = &out->of[field];
    if (input->dim)
        return akin_fail(err, AKIN_INVALID, "it is given twice");
    AKIN_TRY(akin_read_input(request, map, "vectors", keys, input, NULL, err));
    AKIN_TRY(akin_check_vectors(input, "vectors", AKIN_MAX_DIM, err));
    if (out->rows != SIZE_MAX && out->rows != input->rows)
        return akin_fail(err, AKIN_INVALID,
                         "it has %zu rows, and another has %zu; they must match row for row",
                         input->rows, out->rows);
    out->rows = input->rows;
    const msgpack_object *present = akin_find(map, "present");
    if (present && (present->type != MSGPACK_OBJECT_BIN || present->via.bin.size != input->rows))
        return akin_fail(err, AKIN_INVALID,
                         "\"present\" must be msgpack bin, with a byte for each row");
    out->present[field] = present && input->rows ? (const uint8_t *)present->via.bin.ptr : NULL;
    bool keeps = false;
    AKIN_TRY(akin_get_bool(map, "keep", &keeps, err));
    out->kept |= (unsigned)keeps << field;
    return AKIN_OK;
}

akin_status akin_get_field_vectors(akin_request *request, const akin_collection *collection,
                                   akin_vectors *out, akin_error *err) {
    const msgpack_object *map = request->arguments.fields;
    *out = (akin_vectors){.rows = SIZE_MAX, .count = collection->spec.fields.count};
    for (size_t i = 0, field; i < map->via.map.size; i++) {
        const msgpack_object_kv *item = &map->via.map.ptr[i];
        AKIN_TRY(akin_find_field(collection, &item->key, &field, err));
        if (i == 2 * (size_t)AKIN_MAX_FIELDS) /* Those that are nil could repeat without end. */
            return akin_fail(err, AKIN_INVALID, "\"fields\" names fields more than once");
        if (item->val.type != MSGPACK_OBJECT_NIL &&
            read_field(request, &item->val, field, out, err) != AKIN_OK)
            return akin_spec_name_field(&collection->spec, field, err);
    }
    if (out->rows == SIZE_MAX)
        return akin_fail(err, AKIN_INVALID, "\"fields\" needs a tensor for at least one field");
    return AKIN_OK;
}

bool akin_client_may_reuse_buffers(const akin_request *request) {
    return request->held_count && request->session->transport->has_left(request->session);
}
