/* Collections and rows, as replies show them. */
#pragma once

#include "daemon/ops/reply_space.h"
#include "daemon/store/filter/selection.h"

/* Adds a description's keys to the open map. */
void akin_put_description(akin_writer *reply, const akin_collection *collection,
                          const akin_view *view);

/* Which attributes a request wants back. */
typedef struct {
    bool any;
    akin_datum *keys; /* Sorted, for the caller to free. NULL for all of them. */
    size_t count;
} akin_pick;

/* Reads "attributes": true, false or a list of keys. Set out->any to its default first. */
akin_status akin_get_pick(const akin_request *request, akin_pick *out, akin_error *err);

/* A part of a reply ends once its rows have this much of ids and attributes. */
#define AKIN_PART_RECORD_BYTES AKIN_MIB

/* Adds "ids" and, if any are wanted, "attributes". */
void akin_put_rows(akin_writer *reply, akin_reply_space *space, akin_id_kind ids,
                   akin_row_list rows, const akin_pick *pick);
/* Adds the list of the rows' values at a path. */
void akin_put_values_at(akin_writer *reply, const char *key, akin_row_list rows,
                        const akin_datum *path);
