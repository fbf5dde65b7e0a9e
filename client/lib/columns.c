#include "client/lib/columns.h"

#include "client/lib/buffer.h"
#include "client/lib/value.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for the answer; ask for less at once");
}

bool akin__array_reserve(akin__array *array, size_t capacity) {
    char *grown = realloc(array->data, capacity);
    if (!grown)
        return false;
    array->data = grown;
    array->capacity = capacity;
    return true;
}

akin_status akin__array_add(akin__array *array, const void *bytes, size_t size, akin_error *err) {
    if ((!array->data || size > array->capacity - array->size) &&
        !akin__array_reserve(array, akin_max(array->size + size + 1, 2 * array->capacity)))
        return no_memory(err);
    memcpy(array->data + array->size, bytes, size);
    array->size += size;
    return AKIN_OK;
}

static size_t pointers_in(const akin__array *array) {
    return array->size / sizeof(akin_value *);
}

static akin_value *pointer_at(const akin__array *array, size_t index) {
    return ((akin_value **)(void *)array->data)[index];
}

akin_status akin__values_add(akin__values *values, const msgpack_object *part, const char *key,
                             size_t count, akin_error *err) {
    const msgpack_object *list = akin_find(part, key);
    if (!list)
        return AKIN_OK;
    if (list->type != MSGPACK_OBJECT_ARRAY || list->via.array.size != count)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" is not a list of %zu values", key, count);
    akin_value *tree = akin__value_new(list, NULL);
    if (!tree || akin__array_add(&values->trees, &tree, sizeof(akin_value *), err) != AKIN_OK) {
        akin_value_free(tree);
        return no_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        const akin_value *item = akin_value_at(tree, i);
        AKIN_TRY(akin__array_add(&values->items, &item, sizeof(akin_value *), err));
    }
    return AKIN_OK;
}

const akin_value *akin__values_at(const akin__values *values, size_t row) {
    return row < pointers_in(&values->items) ? pointer_at(&values->items, row) : NULL;
}

void akin__values_free(akin__values *values) {
    for (size_t i = 0; i < pointers_in(&values->trees); i++)
        akin_value_free(pointer_at(&values->trees, i));
    free(values->trees.data);
    free(values->items.data);
}

akin_status akin__locate(const char *key, const akin_buffer *shared, akin_tensor *out,
                         akin_error *err) {
    if (out->data)
        return AKIN_OK;
    if (!shared || out->buffer != shared->number || out->offset > shared->size ||
        out->bytes > shared->size - out->offset)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" lies outside the reply buffer", key);
    out->data = shared->data + out->offset;
    return AKIN_OK;
}

akin_status akin__read_list(const msgpack_object *part, const char *key, akin_type type,
                            const akin_buffer *shared, akin_tensor *out, akin_error *err) {
    AKIN_TRY(akin_get_tensor(part, key, out, err));
    if (out->type != type || out->rows != 1)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" is not a list of %s", key,
                         akin_type_name(type));
    return akin__locate(key, shared, out, err);
}

akin_status akin__read_tensor(const msgpack_object *part, const char *key, akin_type type,
                              const akin_buffer *shared, akin_tensor *out, akin_error *err) {
    AKIN_TRY(akin_get_tensor(part, key, out, err));
    if (out->type != type)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" is not of %s", key, akin_type_name(type));
    return akin__locate(key, shared, out, err);
}

akin_status akin__columns_add(akin__columns *columns, const msgpack_object *part,
                              const akin_buffer *shared, akin_error *err) {
    size_t before = columns->count;
    AKIN_TRY(akin__columns_add_ids(columns, part, "ids", shared, err));
    return akin__values_add(&columns->attributes, part, "attributes", columns->count - before, err);
}

akin_status akin__columns_add_ids(akin__columns *columns, const msgpack_object *part,
                                  const char *key, const akin_buffer *shared, akin_error *err) {
    const msgpack_object *ids = akin_find(part, key);
    bool strings = ids && ids->type == MSGPACK_OBJECT_ARRAY;
    akin_tensor integers = {0};
    if (strings ? columns->integers.data : columns->strings.trees.data)
        return akin_fail(err, AKIN_PROTOCOL, "its parts have different kinds of id");
    if (strings) {
        AKIN_TRY(akin__values_add(&columns->strings, part, key, ids->via.array.size, err));
    } else {
        AKIN_TRY(akin__read_list(part, key, AKIN_I64, shared, &integers, err));
        AKIN_TRY(akin__array_add(&columns->integers, integers.data, integers.bytes, err));
    }
    columns->count += strings ? ids->via.array.size : integers.dim;
    return AKIN_OK;
}

const char *akin__columns_string_id(const akin__columns *columns, size_t row) {
    const akin_value *id = akin__values_at(&columns->strings, row);
    return id ? akin_value_text(id) : NULL;
}

void akin__columns_free(akin__columns *columns) {
    free(columns->integers.data);
    akin__values_free(&columns->strings);
    akin__values_free(&columns->attributes);
}
