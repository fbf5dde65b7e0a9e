/* Lists of ids in requests. */
#pragma once

#include "daemon/engine/memory/input.h"
#include "daemon/store/data/datum.h"
#include "protocol/ids.h"
#include "protocol/reader.h"

typedef struct {
    bool given;
    akin_id_kind kind; /* Undecided if there are none. */
    size_t count;
    const msgpack_object *items;
    const char *integers; /* Unaligned int64 values, in place of `items`. */
} akin_id_list;

/* Checks every id of `list`, which may be NULL. Messages call it `key`, and count from `first`. */
akin_status akin_read_ids(const msgpack_object *list, const char *key, size_t first,
                          akin_id_list *out, akin_error *err);

static inline akin_id_list akin_ids_of_tensor(const akin_input *ids) {
    return (akin_id_list){true, AKIN_IDS_INTEGER, ids->rows * ids->dim, NULL,
                          akin_address(ids->values)};
}

akin_datum akin_id_at(const akin_id_list *list, size_t index);
