/* A search's queries, and their way into the form that a pass takes. */
#pragma once

#include "daemon/store/filter/selection.h"

typedef struct {
    size_t count;
    akin_vectors vectors;            /* The queries, unless they are */
    akin_row_list stored;            /* rows, each of which is left out of its own answer. */
    double weights[AKIN_MAX_FIELDS]; /* Where the collection has fields. */
} akin_queries;

/* An input of no rows, with the type and width of theirs. Its data is NULL if they need packing. */
akin_input akin_queries_form(const akin_queries *queries, const akin_table *table);
/* How many to pack in one turn of the loop. */
size_t akin_queries_packed_at_once(const akin_input *form);
/* Bit f if field f counts. */
unsigned akin_queries_fields(const akin_queries *queries, const akin_table *table);
/* Bit f if that query has field f, whatever its weight. */
unsigned akin_query_fields(const akin_queries *queries, const akin_collection *collection,
                           size_t query);

/* Fills the rows of `input`, which has their form, with the queries from `first` on. Their values
 * are judged on the way. */
akin_status akin_queries_pack(const akin_queries *queries, const akin_collection *collection,
                              size_t first, const akin_input *input, akin_error *err);
