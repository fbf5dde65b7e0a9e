/* The parts of a request that can be large: its filters, lists of ids, and rows' attributes.
 *
 * An op's `prepare` reads them before its handler runs, on a worker if the request is large. So
 * these functions touch nothing but the request. It owns the results until a handler takes them. */
#pragma once

#include "daemon/request/ids.h"
#include "daemon/request/lookup.h"
#include "daemon/store/write/change.h"

typedef struct akin_request akin_request;

/* Which attributes a request wants back. */
typedef struct {
    bool any;
    akin_datum *keys; /* Sorted. NULL for all of them. */
    size_t count;
} akin_pick;

typedef struct {
    /* Of a read. The rows of its lists are there once the lookup has run. */
    akin_lookup lookup;
    akin_criteria criteria;
    akin_criteria *own; /* From "filters", or NULL. */
    size_t own_count;
    akin_row_list named; /* By "ids" or "pairs". */
    akin_pick pick;

    /* Of a write. */
    size_t first_row;      /* Messages count rows from here. It is set beforehand. */
    akin_change *deletion; /* From "where" or "replace_where", or NULL. */
    akin_change *rows;     /* From "ids" and "attributes". NULL unless their lengths are known. */
} akin_operands;

/* The `prepare` of every op that reads a collection. */
akin_status akin_prepare_read(akin_request *request, akin_error *err);
/* For the `prepare` of an op that makes a change of this kind. */
akin_status akin_prepare_change(akin_request *request, akin_change_kind kind, akin_error *err);

/* Takes the change to the rows. An upsert has `vectors` rows, and needs neither of their lists. */
akin_status akin_take_rows(akin_request *request, akin_change_kind kind, size_t vectors,
                           akin_change **out, akin_error *err);
/* NULL if there is none. */
akin_change *akin_take_deletion(akin_request *request);

/* Any thread. */
void akin_operands_destroy(akin_operands *operands, akin_budget *budget);
