/* A row's attributes: a map of JSON-like values, kept as msgpack. */
#pragma once

#include "daemon/store/data/row.h"
#include "protocol/common.h"

#define AKIN_ATTRIBUTE_BYTES AKIN_MIB /* The limit for one row. */
enum { AKIN_ATTRIBUTE_KEYS = 1024 };

/* Appends a value to `out` as msgpack, refusing what JSON cannot express. An error message lacks
 * its subject, which the caller puts in front. */
akin_status akin_json_pack(const msgpack_object *value, msgpack_sbuffer *out, akin_error *err);
/* Like akin_json_pack for a row's attributes, but empties `out` first. Nil or an empty map packs to
 * no bytes. */
akin_status akin_attributes_pack(const msgpack_object *value, msgpack_sbuffer *out,
                                 akin_error *err);

akin_status akin_attributes_check_size(size_t keys, size_t bytes, akin_error *err);

/* Returns the row's first non-null value at a path (see path.h), or null if it has none. The id
 * stands in for a missing "_id". */
akin_datum akin_attributes_first(const akin_row *row, const akin_datum *path);
