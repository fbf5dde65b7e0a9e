/* The queries of a search, and how they are packed into the form that a pass reads. */
#pragma once

#include "daemon/store/filter/selection.h"

typedef struct {
    size_t count;
    akin_vectors vectors;            /* The queries, if the client has sent them. */
    akin_row_list stored;            /* Otherwise stored rows. None is a hit for itself. */
    double weights[AKIN_MAX_FIELDS]; /* For each field. A plain collection's is 1. */
} akin_queries;

/* Returns an input of no rows that has the type and width in which a pass reads the queries. Its
 * data is NULL if they need packing first. */
akin_input akin_queries_form(const akin_queries *queries, const akin_spec *spec);
size_t akin_queries_packed_at_once(const akin_input *form);
/* Sets bit f if the queries have field f and its weight is above 0. */
unsigned akin_queries_fields(const akin_queries *queries, const akin_spec *spec);
/* Sets bit f if one query has field f, whatever its weight. */
unsigned akin_query_fields(const akin_queries *queries, const akin_collection *collection,
                           size_t query);

/* Packs the queries from `first` on into the rows of `input`, and validates their values. A packed
 * query is its fields' weights, followed by their values or by the slot of a stored row. */
akin_status akin_queries_pack(const akin_queries *queries, const akin_spec *spec, size_t first,
                              const akin_input *input, akin_error *err);
