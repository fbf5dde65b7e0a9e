/* A request's vectors may be made in the daemon, so that they need not go to the client and back.
 * This is all that a search or a write knows of what makes them. */
#pragma once

#include "daemon/request/request.h"

typedef struct akin_vector_source {
    akin_input vectors; /* The shape of them all. The values are those that were made last. */
    /* Makes the next one or more rows, and then calls `done`, perhaps at once. */
    void (*make)(struct akin_vector_source *source);
    void (*free)(struct akin_vector_source *source);

    /* The handler sets these. */
    void (*done)(void *state, size_t rows, const akin_error *error); /* It gets request->state. */
    size_t first_number; /* What messages call the first row. */
} akin_vector_source;

/* Each may set *out even if it fails, and then that must be freed too.
 * This one runs the request's "chain", which makes all rows at once. `what` names them. */
akin_status akin_chain_source_new(akin_request *request, const char *what, akin_vector_source **out,
                                  akin_error *err);
/* This one applies the request's "model" to its "inputs". */
akin_status akin_fusion_source_new(akin_request *request, akin_vector_source **out,
                                   akin_error *err);
