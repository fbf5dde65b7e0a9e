/* data/ has the values that the rest of the store is made of, and the budget that counts their
 * memory.
 *
 * An akin_row is what main memory holds of a row. Its vector is in the back end's table, at its
 * slot. A string id and the attributes are in an akin_record, which is immutable and reference
 * counted, so that copies of a page can share it. Attributes are kept as msgpack and read in place:
 * an akin_datum (datum.h) is one value in them, and an akin_walk (path.h) finds the values at a
 * path.
 *
 * Any thread may build a record or read one. Reference counts change only on the thread that has
 * built the record or, once it is part of a write, on the event loop. Nothing here knows of
 * collections or the engine.
 *
 * A parsed tree for each row would be quicker to read, but take several times the memory. */
#pragma once

#include "daemon/store/data/budget.h"
#include "daemon/store/data/datum.h"

/* `bytes` has the string id, if there is one, followed by the attributes, if there are any. */
typedef struct {
    uint32_t references;
    uint32_t id_size, attributes_size;
    uint8_t bytes[];
} akin_record;

typedef struct {
    int64_t id; /* The integer id. Unused if the record has a string id. */
    /* The row's permanent place in the order of insertion, and its key in the file. */
    int64_t number;
    akin_record *record; /* NULL for an integer id with no attributes. */
    uint32_t slot;
    /* In the same order as `number`, but counted afresh at each start to fit 32 bits. */
    uint32_t ordinal;
} akin_row;

akin_status akin_row_init(akin_row *row, const akin_datum *id, const void *attributes, size_t size,
                          akin_budget *budget, akin_budget_use use, akin_error *err);
/* Accepts NULL. */
void akin_record_release(akin_record *record, akin_budget *budget);

static inline akin_datum akin_row_id(const akin_row *row) {
    return row->record && row->record->id_size
               ? (akin_datum){AKIN_TEXT, row->record->id_size, .bytes = row->record->bytes}
               : (akin_datum){AKIN_INTEGER, .integer = row->id};
}

/* Returns the attributes as a map, which may be empty. */
akin_datum akin_row_attributes(const akin_row *row);

static inline size_t akin_row_record_bytes(const akin_row *row) {
    return row->record ? (size_t)row->record->id_size + row->record->attributes_size : 0;
}

/* One turn of the loop frees rows until their costs add up to this: some thousands of small rows,
 * or a few of the largest, whose memory has to be unmapped. */
enum { AKIN_FREED_AT_ONCE = 4 << 20 };

static inline size_t akin_row_freeing_cost(const akin_row *row) {
    enum { LEAST_COST = 1024 };
    return LEAST_COST + akin_row_record_bytes(row);
}
