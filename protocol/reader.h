/* Typed access to a parsed map. A getter leaves *out alone if its key is absent or nil, so the
 * caller sets the default first. */
#pragma once

#include "protocol/frame.h"

typedef struct {
    const char *name; /* NULL ends a list of keys. */
    bool required;
} akin_key;

/* Refuses unknown, repeated and missing keys. `what` names the map in messages. `shared`, if not
 * NULL, is a second list that counts as well. */
akin_status akin_check_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                            const akin_key *shared, akin_error *err);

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
