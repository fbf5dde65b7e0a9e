/* The parts of a request that can be large: its filters, lists of ids, and rows' attributes.
 * prepare.h reads them, and the request owns them until its handler takes them. */
#pragma once

#include "daemon/request/lookup.h"
#include "daemon/store/write/change.h"

/* Which attributes a request wants back. */
typedef struct {
    bool any;
    akin_datum *keys; /* Sorted. NULL for all of them. */
    size_t count;
} akin_attribute_choice;

typedef struct {
    /* These belong to a read. The rows of its lists are there once the lookup has run. */
    akin_lookup lookup;
    akin_criteria criteria;
    akin_criteria *own; /* From "filters", or NULL. */
    size_t own_count;
    akin_row_list named; /* The rows that "ids" or "pairs" names. */
    akin_attribute_choice pick;

    /* These belong to a write. */
    size_t first_row;      /* Messages count rows from here. It is set beforehand. */
    akin_change *deletion; /* From "where" or "replace_where", or NULL. */
    akin_change *rows;     /* From "ids" and "attributes". NULL unless their lengths are known. */
} akin_operands;

/* Any thread may call this. */
void akin_operands_destroy(akin_operands *operands, akin_budget *budget);
