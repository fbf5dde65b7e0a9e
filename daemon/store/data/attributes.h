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

/* Packs `old` with the keys of `patch` set, or taken out where the patch has null. */
akin_status akin_attributes_merge(const akin_datum *old, const akin_datum *patch,
                                  msgpack_sbuffer *out, akin_error *err);

/* Visits the values that a path names in a row: a key, or keys joined by dots, which lead into
 * maps, lists of maps, and lists by position. The path "id" names the row's id. */
typedef void akin_visitor(void *context, const akin_datum *value);
void akin_attributes_visit(const akin_row *row, const akin_datum *path, akin_visitor *visit,
                           void *context);
/* The first such value, or null. */
akin_datum akin_attributes_first(const akin_row *row, const akin_datum *path);
