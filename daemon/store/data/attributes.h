/* A row's attributes: a map of JSON-like values, kept as msgpack. */
#pragma once

#include "daemon/store/data/row.h"
#include "protocol/common.h"

#include <msgpack.h>

#define AKIN_ATTRIBUTE_BYTES AKIN_MIB /* Of one row. */
enum { AKIN_ATTRIBUTE_KEYS = 1024 };

/* Packs a value onto `out`, refusing what JSON cannot say. Its message goes after a subject. */
akin_status akin_json_pack(const msgpack_object *value, msgpack_sbuffer *out, akin_error *err);
/* The same for a row's attributes, of which there may be none. It empties `out` first. */
akin_status akin_attributes_pack(const msgpack_object *value, msgpack_sbuffer *out,
                                 akin_error *err);

akin_status akin_attributes_check_size(size_t keys, size_t bytes, akin_error *err);

/* The first value other than null that a path names in a row (see path.h), or else null. */
akin_datum akin_attributes_first(const akin_row *row, const akin_datum *path);
