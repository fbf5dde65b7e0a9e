/* Lists of ids in requests. */
#pragma once

#include "daemon/store/filter/selection.h"
#include "protocol/reader.h"

typedef struct {
    bool given;
    akin_id_kind kind; /* Undecided if there are none. */
    size_t count;
    const msgpack_object *items;
} akin_id_list;

/* Checks every id. Messages count them from `first`. */
akin_status akin_get_ids(const msgpack_object *map, const char *key, size_t first,
                         akin_id_list *out, akin_error *err);
akin_datum akin_id_at(const akin_id_list *list, size_t index);

/* The committed rows that the ids under `key` name, in their order. An unknown id is refused if
 * `needed`, and else left out. Free out->rows, after a failure too. */
akin_status akin_get_rows(const akin_collection *collection, const msgpack_object *map,
                          const char *key, bool needed, akin_row_list *out, akin_error *err);

/* Reads "where", "only" and "exclude". Destroy `out`, after a failure too. */
akin_status akin_get_criteria(const akin_collection *collection, const msgpack_object *map,
                              akin_criteria *out, akin_error *err);
