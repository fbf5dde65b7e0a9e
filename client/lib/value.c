/* A tree is one allocation: its values, the root first, and then its text. */
#include "client/lib/value.h"

#include <stdlib.h>
#include <string.h>

struct akin_value {
    akin_value_kind kind;
    const char *key; /* The value's key, if it is in a map. */
    size_t count;    /* The number of items, or of a text's bytes. */
    union {
        bool boolean;
        int64_t integer;
        double real;
        const char *text;
        akin_value *items;
    };
};

typedef struct {
    size_t values, text_bytes;
} extent;

static void measure(const msgpack_object *object, extent *total) {
    total->values++;
    if (object->type == MSGPACK_OBJECT_STR)
        total->text_bytes += (size_t)object->via.str.size + 1;
    for (uint32_t i = 0; object->type == MSGPACK_OBJECT_ARRAY && i < object->via.array.size; i++)
        measure(&object->via.array.ptr[i], total);
    for (uint32_t i = 0; object->type == MSGPACK_OBJECT_MAP && i < object->via.map.size; i++) {
        total->text_bytes += (size_t)object->via.map.ptr[i].key.via.str.size + 1;
        measure(&object->via.map.ptr[i].val, total);
    }
}

/* The part of the allocation that is still free. */
typedef struct {
    akin_value *values;
    char *text;
} arena;

static const char *copy_text(msgpack_object_str text, arena *room) {
    char *copy = memcpy(room->text, text.ptr, text.size);
    copy[text.size] = 0;
    room->text += (size_t)text.size + 1;
    return copy;
}

static akin_value take_container(akin_value_kind kind, size_t count, arena *room) {
    akin_value container = {.kind = kind, .items = room->values};
    room->values += count;
    return container;
}

static akin_value convert(const msgpack_object *object, const char *omit, arena *room);

static akin_value convert_list(msgpack_object_array array, arena *room) {
    akin_value list = take_container(AKIN_VALUE_LIST, array.size, room);
    for (; list.count < array.size; list.count++)
        list.items[list.count] = convert(&array.ptr[list.count], NULL, room);
    return list;
}

static akin_value convert_map(msgpack_object_map pairs, const char *omit, arena *room) {
    akin_value map = take_container(AKIN_VALUE_MAP, pairs.size, room);
    for (uint32_t i = 0; i < pairs.size; i++) {
        const char *key = copy_text(pairs.ptr[i].key.via.str, room);
        if (omit && strcmp(key, omit) == 0)
            continue;
        map.items[map.count] = convert(&pairs.ptr[i].val, NULL, room);
        map.items[map.count++].key = key;
    }
    return map;
}

static akin_value convert(const msgpack_object *object, const char *omit, arena *room) {
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return (akin_value){.kind = AKIN_VALUE_BOOL, .boolean = object->via.boolean};
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        if (object->via.u64 > INT64_MAX)
            return (akin_value){.kind = AKIN_VALUE_FLOAT, .real = (double)object->via.u64};
        return (akin_value){.kind = AKIN_VALUE_INT, .integer = (int64_t)object->via.u64};
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return (akin_value){.kind = AKIN_VALUE_INT, .integer = object->via.i64};
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return (akin_value){.kind = AKIN_VALUE_FLOAT, .real = object->via.f64};
    case MSGPACK_OBJECT_STR:
        return (akin_value){.kind = AKIN_VALUE_TEXT,
                            .count = object->via.str.size,
                            .text = copy_text(object->via.str, room)};
    case MSGPACK_OBJECT_ARRAY:
        return convert_list(object->via.array, room);
    case MSGPACK_OBJECT_MAP:
        return convert_map(object->via.map, omit, room);
    default:
        return (akin_value){.kind = AKIN_VALUE_NULL};
    }
}

akin_value *akin__value_new(const msgpack_object *object, const char *omit) {
    extent total = {0};
    measure(object, &total);
    akin_value *root = malloc(total.values * sizeof *root + total.text_bytes);
    if (root)
        *root = convert(object, omit, &(arena){root + 1, (char *)(root + total.values)});
    return root;
}

void akin_value_free(akin_value *value) {
    free(value);
}

akin_value_kind akin_value_kind_of(const akin_value *value) {
    return value ? value->kind : AKIN_VALUE_NULL;
}

bool akin_value_bool(const akin_value *value) {
    return akin_value_kind_of(value) == AKIN_VALUE_BOOL && value->boolean;
}

int64_t akin_value_int(const akin_value *value) {
    return akin_value_kind_of(value) == AKIN_VALUE_INT ? value->integer : 0;
}

double akin_value_float(const akin_value *value) {
    return akin_value_kind_of(value) == AKIN_VALUE_FLOAT ? value->real
                                                         : (double)akin_value_int(value);
}

const char *akin_value_text(const akin_value *value) {
    return akin_value_kind_of(value) == AKIN_VALUE_TEXT ? value->text : "";
}

size_t akin_value_text_size(const akin_value *value) {
    return akin_value_kind_of(value) == AKIN_VALUE_TEXT ? value->count : 0;
}

size_t akin_value_count(const akin_value *list_or_map) {
    return akin_value_kind_of(list_or_map) >= AKIN_VALUE_LIST ? list_or_map->count : 0;
}

const akin_value *akin_value_at(const akin_value *list_or_map, size_t index) {
    return index < akin_value_count(list_or_map) ? &list_or_map->items[index] : NULL;
}

const char *akin_value_key_at(const akin_value *map, size_t index) {
    const akin_value *item = akin_value_at(map, index);
    return item && item->key ? item->key : "";
}

const akin_value *akin_value_get(const akin_value *map, const char *key) {
    if (akin_value_kind_of(map) != AKIN_VALUE_MAP || !key)
        return NULL;
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->items[i].key, key) == 0)
            return &map->items[i];
    return NULL;
}
