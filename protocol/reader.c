#include "protocol/reader.h"

#include <inttypes.h>
#include <math.h>

enum { QUOTED_BYTES = 64 };

const msgpack_object *akin_find(const msgpack_object *map, const char *key) {
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (akin_key_is(&pair->key, key))
            return pair->val.type == MSGPACK_OBJECT_NIL ? NULL : &pair->val;
    }
    return NULL;
}

akin_status akin_get_bool(const msgpack_object *map, const char *key, bool *out, akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    if (value->type != MSGPACK_OBJECT_BOOLEAN)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be true or false", key);
    *out = value->via.boolean;
    return AKIN_OK;
}

akin_status akin_get_uint(const msgpack_object *map, const char *key, uint64_t least, uint64_t most,
                          uint64_t *out, akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    if (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be an integer, %" PRIu64 " or more", key,
                         least);
    if (value->via.u64 < least || value->via.u64 > most)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" is %" PRIu64 ", but must be from %" PRIu64 " to %" PRIu64, key,
                         value->via.u64, least, most);
    *out = value->via.u64;
    return AKIN_OK;
}

akin_status akin_get_text(const msgpack_object *map, const char *key, char *out, size_t capacity,
                          akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    if (value->type != MSGPACK_OBJECT_STR)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a string", key);
    msgpack_object_str text = value->via.str;
    if (text.size >= capacity)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has %u bytes, but may have at most %zu", key,
                         text.size, capacity - 1);
    if (memchr(text.ptr, 0, text.size))
        return akin_fail(err, AKIN_INVALID, "\"%s\" must not hold a NUL character", key);
    memcpy(out, text.ptr, text.size);
    out[text.size] = 0;
    return AKIN_OK;
}

akin_status akin_get_map(const msgpack_object *map, const char *key, const msgpack_object **out,
                         akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    if (value->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a map", key);
    *out = value;
    return AKIN_OK;
}

akin_status akin_get_list(const msgpack_object *map, const char *key,
                          const msgpack_object_array **out, akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a list", key);
    *out = &value->via.array;
    return AKIN_OK;
}

akin_status akin_get_type(const msgpack_object *map, const char *key, akin_type *out,
                          akin_error *err) {
    char name[QUOTED_BYTES] = "";
    if (!akin_find(map, key))
        return AKIN_OK;
    AKIN_TRY(akin_get_text(map, key, name, sizeof name, err));
    akin_type type = akin_type_from_name(name);
    if (type > AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "the type %s is only for kernels; use f32, f16, bf16, f8, i8 or u8", name);
    if (type == AKIN_TYPE_DEFAULT)
        return akin_fail(err, AKIN_INVALID, "unknown type \"%s\"; use f32, f16, bf16, f8, i8 or u8",
                         name);
    *out = type;
    return AKIN_OK;
}

akin_status akin_get_metric(const msgpack_object *map, const char *key, akin_metric *out,
                            akin_error *err) {
    char name[QUOTED_BYTES] = "";
    if (!akin_find(map, key))
        return AKIN_OK;
    AKIN_TRY(akin_get_text(map, key, name, sizeof name, err));
    akin_metric metric = akin_metric_from_name(name);
    if (metric == AKIN_METRIC_DEFAULT)
        return akin_fail(err, AKIN_INVALID, "unknown metric \"%s\"; use cosine, dot or l2", name);
    *out = metric;
    return AKIN_OK;
}

akin_status akin_get_number(const msgpack_object *map, const char *key, double least, double most,
                            double *out, akin_error *err) {
    const msgpack_object *value = akin_find(map, key);
    if (!value)
        return AKIN_OK;
    double number = NAN;
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        number = (double)value->via.u64;
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        number = (double)value->via.i64;
    else if (value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64)
        number = value->via.f64;
    if (!(number >= least && number <= most))
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a number from %g to %g", key, least,
                         most);
    *out = number;
    return AKIN_OK;
}
