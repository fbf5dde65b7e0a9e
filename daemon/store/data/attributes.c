#include "daemon/store/data/attributes.h"

#include "daemon/store/data/path.h"
#include "protocol/text.h"

#include <math.h>
#include <stdlib.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "cannot be read, for want of memory");
}

static akin_status check_keys(const msgpack_object_map *map, akin_error *err) {
    akin_datum few[16], *keys = map->size > AKIN_COUNT(few) ? calloc(map->size, sizeof *keys) : few;
    if (!keys)
        return no_memory(err);
    for (uint32_t i = 0; i < map->size; i++)
        keys[i] = akin_text_datum(map->ptr[i].key.via.str);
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

akin_status akin_attributes_check_size(size_t keys, size_t bytes, akin_error *err) {
    if (keys > AKIN_ATTRIBUTE_KEYS)
        return akin_fail(err, AKIN_LIMIT, "have %zu keys, but may have at most %d", keys,
                         AKIN_ATTRIBUTE_KEYS);
    if (bytes > AKIN_ATTRIBUTE_BYTES)
        return akin_fail(err, AKIN_LIMIT, "take %zu bytes, but may take at most %zu (%s)", bytes,
                         (size_t)AKIN_ATTRIBUTE_BYTES, akin_text_bytes(AKIN_ATTRIBUTE_BYTES).text);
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
        akin_datum key = akin_text_datum(value->via.map.ptr[i].key.via.str);
        if (akin_datum_is(&key, "id") || akin_datum_is(&key, "vector"))
            return akin_fail(err, AKIN_INVALID,
                             "must not have the key %s, which is the row's own; rename it",
                             akin_datum_quote(&key).text);
    }
    AKIN_TRY(akin_json_pack(value, out, err));
    return akin_attributes_check_size(value->via.map.size, out->size, err);
}

akin_datum akin_attributes_first(const akin_row *row, const akin_datum *path) {
    akin_walk walk;
    akin_datum value;
    akin_walk_row(&walk, row, path);
    while (akin_walk_next(&walk, &(akin_quota){AKIN_UNLIMITED_QUOTA}, &value) == AKIN_WALK_VALUE)
        if (value.kind != AKIN_NULL)
            return value;
    return !walk.has_value && akin_datum_is(path, "_id") ? akin_row_id(row) : (akin_datum){0};
}
