/* Collections and rows, as replies show them. */
#pragma once

#include "daemon/request/reply_space.h"

void akin_put_description(akin_writer *reply, const akin_collection *collection,
                          const akin_view *view);

/* A part of a reply ends once it has looked up so many rows, or they have this much of ids and
 * attributes. */
enum { AKIN_PART_ROWS = 1 << 14 };
#define AKIN_PART_RECORD_BYTES AKIN_MIB

static inline bool akin_part_is_full(size_t rows, size_t record_bytes) {
    return rows >= AKIN_PART_ROWS || record_bytes >= AKIN_PART_RECORD_BYTES;
}

void akin_put_ids(akin_writer *reply, akin_reply_space *space, const char *key, akin_id_kind kind,
                  akin_row_list rows);
/* Adds "ids" and, if any are wanted, "attributes". */
void akin_put_rows(akin_writer *reply, akin_reply_space *space, akin_id_kind ids,
                   akin_row_list rows, const akin_attribute_choice *pick);
/* Adds the rows that the work has fetched: as "vectors", or as those "fields" whose bits are set.
 */
void akin_put_fetched(akin_writer *reply, const akin_field_work *fetched, unsigned fields);
/* Adds a value to the open list. */
void akin_put_datum(akin_writer *reply, const akin_datum *value);
void akin_put_values_at(akin_writer *reply, const char *key, akin_row_list rows,
                        const akin_datum *path);
