/* What the host knows of a row. Its vector is in the back end's table. */
#pragma once

#include "daemon/store/data/budget.h"
#include "daemon/store/data/datum.h"

/* A string id, if any, and then attributes, if any. It never changes. */
typedef struct {
    uint32_t references;
    uint32_t id_size, attributes_size;
    uint8_t bytes[];
} akin_record;

typedef struct {
    int64_t id;          /* Unless the record has one. */
    int64_t number;      /* Its place in the order of insertion, for good. */
    akin_record *record; /* NULL for an integer id with no attributes. */
    uint32_t slot;
    uint32_t ordinal; /* Like the number, but counted afresh at each start, so that 32 bits do. */
} akin_row;

/* Sets a row's id, and gives it a new record if it needs one. */
akin_status akin_row_describe(akin_row *row, const akin_datum *id, const void *attributes,
                              size_t size, akin_budget *budget, akin_use use, akin_error *err);
/* Accepts NULL. */
void akin_record_release(akin_record *record, akin_budget *budget);

static inline akin_datum akin_row_id(const akin_row *row) {
    return row->record && row->record->id_size
               ? (akin_datum){AKIN_TEXT, row->record->id_size, .bytes = row->record->bytes}
               : (akin_datum){AKIN_INTEGER, .integer = row->id};
}

/* A map, which may be empty. */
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
