#include "daemon/store/data/attributes.h"

#include "protocol/reader.h"
#include "protocol/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "cannot be read, for want of memory");
}

static akin_status check_keys(const msgpack_object_map *map, akin_error *err) {
    akin_datum few[16], *keys = map->size > AKIN_COUNT(few) ? calloc(map->size, sizeof *keys) : few;
    if (!keys)
        return no_memory(err);
    for (uint32_t i = 0; i < map->size; i++) {
        msgpack_object_str key = map->ptr[i].key.via.str;
        keys[i] = (akin_datum){AKIN_TEXT, key.size, .bytes = (const uint8_t *)key.ptr};
    }
    qsort(keys, map->size, sizeof *keys, akin_datum_order);
    akin_status status = AKIN_OK;
    for (uint32_t i = 0; i < map->size && status == AKIN_OK; i++) {
        if (memchr(keys[i].bytes, 0, keys[i].size))
            status = akin_fail(err, AKIN_INVALID, "must not have a NUL character in a key");
        else if (i && akin_datum_compare(&keys[i - 1], &keys[i]) == 0)
            status = akin_fail(err, AKIN_INVALID, "must not have the key %s twice",
                               akin_datum_quote(&keys[i]).text);
    }
    if (keys != few)
        free(keys);
    return status;
}

static akin_status check_json(const msgpack_object *value, int depth, akin_error *err) {
    if (depth > AKIN_JSON_DEPTH)
        return akin_fail(err, AKIN_INVALID, "must not nest over %d deep", AKIN_JSON_DEPTH);
    switch (value->type) {
    case MSGPACK_OBJECT_BIN:
        return akin_fail(err, AKIN_INVALID, "must not hold bin; send it as a string");
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return value->via.u64 <= INT64_MAX
                   ? AKIN_OK
                   : akin_fail(err, AKIN_INVALID,
                               "must not hold an integer of 2^63 or more; send it as a string");
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return isfinite(value->via.f64)
                   ? AKIN_OK
                   : akin_fail(err, AKIN_INVALID, "must not hold NaN or infinity; use null");
    case MSGPACK_OBJECT_ARRAY:
        for (uint32_t i = 0; i < value->via.array.size; i++)
            AKIN_TRY(check_json(&value->via.array.ptr[i], depth + 1, err));
        return AKIN_OK;
    case MSGPACK_OBJECT_MAP:
        for (uint32_t i = 0; i < value->via.map.size; i++)
            AKIN_TRY(check_json(&value->via.map.ptr[i].val, depth + 1, err));
        return check_keys(&value->via.map, err);
    default:
        return AKIN_OK;
    }
}

akin_status akin_json_pack(const msgpack_object *value, msgpack_sbuffer *out, akin_error *err) {
    AKIN_TRY(check_json(value, 0, err));
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, msgpack_sbuffer_write);
    return msgpack_pack_object(&packer, *value) == 0 ? AKIN_OK : no_memory(err);
}

static akin_status check_size(size_t keys, size_t bytes, akin_error *err) {
    if (keys > AKIN_ATTRIBUTE_KEYS || bytes > AKIN_ATTRIBUTE_BYTES)
        return akin_fail(err, AKIN_LIMIT, "have %zu keys in %s, but may have at most %d keys in %s",
                         keys, akin_text_bytes(bytes).text, AKIN_ATTRIBUTE_KEYS,
                         akin_text_bytes(AKIN_ATTRIBUTE_BYTES).text);
    return AKIN_OK;
}

akin_status akin_attributes_pack(const msgpack_object *value, msgpack_sbuffer *out,
                                 akin_error *err) {
    out->size = 0;
    if (value->type != MSGPACK_OBJECT_MAP && value->type != MSGPACK_OBJECT_NIL)
        return akin_fail(err, AKIN_INVALID, "must be a map, such as {\"lang\": \"en\"}");
    if (value->type == MSGPACK_OBJECT_NIL || value->via.map.size == 0)
        return AKIN_OK;
    for (uint32_t i = 0; i < value->via.map.size; i++) {
        msgpack_object_str text = value->via.map.ptr[i].key.via.str;
        akin_datum key = {AKIN_TEXT, text.size, .bytes = (const uint8_t *)text.ptr};
        if (akin_datum_is(&key, "id") || akin_datum_is(&key, "vector"))
            return akin_fail(err, AKIN_INVALID,
                             "must not have the key %s, which is the row's own; rename it",
                             akin_datum_quote(&key).text);
    }
    AKIN_TRY(akin_json_pack(value, out, err));
    return check_size(value->via.map.size, out->size, err);
}

/* A key with its value, and the bytes of both. */
typedef struct {
    akin_datum key, value;
    const uint8_t *start, *end;
} pair;

static pair pair_at(const uint8_t *at) {
    pair found = {.start = at};
    found.end = akin_datum_read(akin_datum_read(at, &found.key), &found.value);
    return found;
}

static void sort_keys(const akin_datum *map, akin_datum *keys) {
    pair next = {.end = map->bytes};
    for (uint32_t i = 0; i < map->size; i++) {
        next = pair_at(next.end);
        keys[i] = next.key;
    }
    qsort(keys, map->size, sizeof *keys, akin_datum_order);
}

akin_status akin_attributes_merge(const akin_datum *old, const akin_datum *patch,
                                  msgpack_sbuffer *out, akin_error *err) {
    enum { MAP16 = 0xDE };
    uint8_t head[3] = {MAP16};
    akin_datum given[AKIN_ATTRIBUTE_KEYS];
    size_t keys = 0;
    sort_keys(patch, given);
    out->size = 0;
    int failed = msgpack_sbuffer_write(out, (const char *)head, sizeof head);
    for (int patched = 0; patched < 2; patched++) {
        const akin_datum *map = patched ? patch : old;
        pair next = {.end = map->bytes};
        for (uint32_t i = 0; i < map->size; i++) {
            next = pair_at(next.end);
            if (patched ? next.value.kind == AKIN_NULL
                        : bsearch(&next.key, given, patch->size, sizeof *given, akin_datum_order) !=
                              NULL)
                continue;
            failed |= msgpack_sbuffer_write(out, (const char *)next.start,
                                            (size_t)(next.end - next.start));
            keys++;
        }
    }
    if (failed)
        return no_memory(err);
    out->data[1] = (char)(keys >> 8);
    out->data[2] = (char)keys;
    out->size = keys ? out->size : 0;
    return check_size(keys, out->size, err);
}

typedef struct {
    akin_visitor *visit;
    void *context;
} visitor;

static void descend(const akin_datum *from, const uint8_t *path, size_t size, const visitor *v);

/* The first `used` bytes of the path have led to `value`, if they end where a key does. */
static void arrive(const akin_datum *value, const uint8_t *path, size_t size, size_t used,
                   const visitor *v) {
    if (used == size)
        v->visit(v->context, value);
    else if (path[used] == '.')
        descend(value, path + used + 1, size - used - 1, v);
}

static void descend(const akin_datum *from, const uint8_t *path, size_t size, const visitor *v) {
    const uint8_t *at = from->bytes;
    for (uint32_t i = 0; from->kind == AKIN_MAP && i < from->size; i++) {
        pair next = pair_at(at);
        at = next.end;
        if (next.key.size <= size && memcmp(next.key.bytes, path, next.key.size) == 0)
            arrive(&next.value, path, size, next.key.size, v);
    }
    if (from->kind != AKIN_LIST)
        return;
    size_t digits = 0, position = 0;
    for (; digits < size && isdigit(path[digits]) && position <= from->size; digits++)
        position = 10 * position + (size_t)(path[digits] - '0');
    for (uint32_t i = 0; i < from->size; i++) {
        akin_datum item;
        at = akin_datum_read(at, &item);
        if (digits && i == position)
            arrive(&item, path, size, digits, v);
        if (item.kind == AKIN_MAP)
            descend(&item, path, size, v);
    }
}

void akin_attributes_visit(const akin_row *row, const akin_datum *path, akin_visitor *visit,
                           void *context) {
    bool is_id = akin_datum_is(path, "id");
    akin_datum start = is_id ? akin_row_id(row) : akin_row_attributes(row);
    if (is_id)
        visit(context, &start);
    else
        descend(&start, path->bytes, path->size, &(visitor){visit, context});
}

static void keep_first(void *context, const akin_datum *value) {
    akin_datum *first = context;
    if (first->kind == AKIN_NULL)
        *first = *value;
}

akin_datum akin_attributes_first(const akin_row *row, const akin_datum *path) {
    akin_datum first = {0};
    akin_attributes_visit(row, path, keep_first, &first);
    return first;
}
