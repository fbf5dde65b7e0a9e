/* Typed access to a parsed map. A getter leaves *out alone if its key is absent or nil, so the
 * caller sets the default first. */
#pragma once

#include "protocol/frame.h"

#include <string.h>

/* Compares a map's key with a name. Names are short and most differ in their first byte, so a loop
 * is quicker than the calls of strlen and memcmp. */
static inline bool akin_key_is(const msgpack_object *key, const char *name) {
    const msgpack_object_str *text = &key->via.str;
    size_t same = 0;
    while (same < text->size && text->ptr[same] == name[same] && name[same])
        same++;
    return same == text->size && !name[same];
}

/* NULL if the key is absent or nil. */
const msgpack_object *akin_find(const msgpack_object *map, const char *key);

akin_status akin_get_bool(const msgpack_object *map, const char *key, bool *out, akin_error *err);
akin_status akin_get_uint(const msgpack_object *map, const char *key, uint64_t least, uint64_t most,
                          uint64_t *out, akin_error *err);
/* Takes an integer too. */
akin_status akin_get_number(const msgpack_object *map, const char *key, double least, double most,
                            double *out, akin_error *err);
/* Copies the text, with a NUL at its end. Refuses text that does not fit or holds a NUL. */
akin_status akin_get_text(const msgpack_object *map, const char *key, char *out, size_t capacity,
                          akin_error *err);
akin_status akin_get_map(const msgpack_object *map, const char *key, const msgpack_object **out,
                         akin_error *err);
akin_status akin_get_list(const msgpack_object *map, const char *key,
                          const msgpack_object_array **out, akin_error *err);
akin_status akin_get_type(const msgpack_object *map, const char *key, akin_type *out,
                          akin_error *err);
akin_status akin_get_metric(const msgpack_object *map, const char *key, akin_metric *out,
                            akin_error *err);
