#include "protocol/reader.h"

#include "protocol/common.h"
#include "protocol/shape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { QUOTED_BYTES = 64 };

/* `text` is not empty. Most keys differ in their first byte, which spares the calls. */
static bool is_text(const msgpack_object *object, const char *text) {
    const msgpack_object_str *key = &object->via.str;
    return key->size && key->ptr[0] == text[0] && key->size == strlen(text) &&
           memcmp(key->ptr, text, key->size) == 0;
}

static bool is_listed(const msgpack_object *key, const akin_key *keys) {
    for (; keys && keys->name; keys++)
        if (is_text(key, keys->name))
            return true;
    return false;
}

static akin_status refuse_key(const msgpack_object *key, const char *what, const akin_key *keys,
                              akin_error *err) {
    char known[256] = "no others";
    for (size_t i = 0, at = 0; keys[i].name && at < sizeof known; i++)
        at += (size_t)snprintf(known + at, sizeof known - at, "%s%s", i ? ", " : "", keys[i].name);
    return akin_fail(err, AKIN_INVALID, "unknown key \"%.*s\" in %s, which takes %s",
                     (int)akin_min(key->via.str.size, QUOTED_BYTES), key->via.str.ptr, what, known);
}

static akin_status check_required(const msgpack_object *map, const char *what, const akin_key *keys,
                                  akin_error *err) {
    for (; keys && keys->name; keys++)
        if (keys->required && !akin_find(map, keys->name))
            return akin_fail(err, AKIN_INVALID, "%s needs the key \"%s\"", what, keys->name);
    return AKIN_OK;
}

akin_status akin_check_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                            const akin_key *shared, akin_error *err) {
    /* A long map meets an unknown or a repeated key early, so the inner loop stays short. */
    const msgpack_object_kv *pairs = map->via.map.ptr;
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object *key = &pairs[i].key;
        if (!is_listed(key, keys) && !is_listed(key, shared))
            return refuse_key(key, what, keys, err);
        for (uint32_t j = 0; j < i; j++)
            if (msgpack_object_equal(*key, pairs[j].key))
                return akin_fail(err, AKIN_INVALID, "the key \"%.*s\" appears twice in %s",
                                 (int)key->via.str.size, key->via.str.ptr, what);
    }
    AKIN_TRY(check_required(map, what, shared, err));
    return check_required(map, what, keys, err);
}

const msgpack_object *akin_find(const msgpack_object *map, const char *key) {
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (is_text(&pair->key, key))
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
    if (akin_type_is_only_for_kernels(type))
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
